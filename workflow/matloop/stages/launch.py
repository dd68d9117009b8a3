"""What a job has been given to work with."""

import os
import shlex
import shutil
from pathlib import Path

from matloop.oracles.protocol import Oracle, Site
from matloop.store import slurm


def site_for(oracle: Oracle, cores: int, mpi: str = "auto", device: str = "cpu") -> Site:
    launcher: tuple[str, ...] = ()
    if oracle.rule == "dft" and (cores > 1 or mpi != "auto"):
        words = _launcher(oracle.config.executable) if mpi == "auto" else shlex.split(mpi)
        launcher = (*words, "-n", str(cores))
        os.environ["OMP_NUM_THREADS"] = "1"  # Snakemake sets it, but the cores are for ranks
    if oracle.rule == "relax":  # threads that spin for each other crawl when a core is shared
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    return Site(cores, launcher, slurm.deadline(), device)


def _launcher(program: str) -> list[str]:
    """A build that brings its own MPI, as conda's does, runs as serial copies under `srun`."""
    own = Path(shutil.which(program) or program).with_name("mpirun")
    if "SLURM_JOB_ID" in os.environ and not own.is_file():
        return ["srun"]
    # Open MPI must neither bind ranks to cores that other jobs use, nor count the slots itself.
    os.environ.setdefault("PRTE_MCA_hwloc_default_binding_policy", "none")
    os.environ.setdefault("OMPI_MCA_hwloc_base_binding_policy", "none")
    os.environ.setdefault("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe")
    os.environ.setdefault("OMPI_MCA_rmaps_base_oversubscribe", "1")
    if "SLURM_JOB_NODELIST" not in os.environ:  # Snakemake strips it, and Open MPI then aborts
        os.environ.update(PRTE_MCA_ras="^slurm", PRTE_MCA_plm="ssh")
    return [str(own) if own.is_file() else "mpirun"]
