"""What the relaxer asks of a model, and the forces and stress that follow from it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

import torch
from torch import Tensor

from matloop.oracles.mlip.batch import Batch, Graph, add_up


@dataclass(frozen=True)
class Sites:
    """A model's output, a row for each symmetry-distinct atom."""

    energies: Tensor
    """eV, in double precision."""
    embedding: Tensor
    magmoms: Tensor | None = None


class Potential(Protocol):
    device: torch.device
    cutoff: float
    elements: Collection[int]

    def __call__(self, batch: Batch, graph: Graph) -> Sites:
        """Differentiable with respect to `graph.vectors`."""

    def memory(self, n_pairs: int, n_distinct: int, density: float) -> float:
        """Roughly the bytes needed for so many listed pairs, at so many atoms per Å³."""


@dataclass(frozen=True)
class Prediction:
    energy: Tensor
    forces: Tensor
    virial: Tensor
    """Stress times volume, nine components for each member."""
    sites: Sites


@contextmanager
def single_precision() -> Iterator[None]:
    """The networks rely on torch's usual default, which a user's program may have changed."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


@single_precision()
def evaluate(potential: Potential, batch: Batch, graph: Graph) -> Prediction:
    """One pass forward and one back."""
    vectors = graph.vectors.detach().requires_grad_()
    if len(vectors):
        with torch.enable_grad():
            sites = potential(batch, replace(graph, vectors=vectors))
            (slopes,) = torch.autograd.grad((sites.energies * batch.multiplicity).sum(), vectors)
    else:  # every atom is isolated, which is a failure whatever the model would say
        nothing = vectors.new_zeros(len(batch.sites))
        sites, slopes = Sites(nothing, nothing), graph.vectors
    gradient, virial = batch.chain(graph.centre, graph.neighbour, graph.vectors, slopes)
    energies = sites.energies.detach() * batch.multiplicity
    energy = add_up(energies, batch.owner[batch.sites], batch.size)
    return Prediction(energy, -gradient, virial, sites)
