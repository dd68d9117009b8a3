"""Finding a model's weights, which needs no torch, and loading them."""

from __future__ import annotations

from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from matloop.config.mlip import MaceConfig, MlipConfig
from matloop.errors import InputError, MatloopError, require

if TYPE_CHECKING:
    from matloop.oracles.mlip.potential import Potential


def weights_file(config: MlipConfig) -> Path:
    """Downloads the weights if they are on the hub and not in its local cache yet."""
    if config.path:
        return config.path
    if isinstance(config, MaceConfig):
        return _from_hub(config.model, config.file)
    spec = find_spec("chgnet")  # importing it takes seconds
    assert spec and spec.origin
    (path,) = Path(spec.origin).parent.glob(f"pretrained/{config.model}/*.pth.tar")
    return path


def _from_hub(repository: str, file: str) -> Path:
    hub = require("huggingface_hub", "mace")
    # The cache comes first: compute nodes may be offline, and a campaign's model must not change.
    cached = hub.try_to_load_from_cache(repository, file)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hub.hf_hub_download(repository, file))
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot download {file} from {repository} on the Hugging Face hub. Check `model` and "
            f"`file`, or fetch it on another machine and give it as `path`. ({error})"
        ) from error


def load(config: MlipConfig, device: str = "cpu") -> Potential:
    """Loads a model once, and again if its file is replaced, as by further training."""
    path, head = weights_file(config), getattr(config, "head", None)
    return _load(config.kind, path, head, device, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _load(kind: str, path: Path, head: str | None, device_name: str, _modified: int) -> Potential:
    import torch

    from matloop.oracles.mlip.potential import single_precision

    if device_name == "auto":
        device_name = "cuda" if torch.cuda.is_available() else "cpu"
    if device_name != "cpu" and device_name.partition(":")[0] != "cuda":
        raise InputError(f"unknown device '{device_name}': choose from cpu, cuda, auto")
    if device_name != "cpu" and not torch.cuda.is_available():
        raise InputError("device cuda: torch finds no GPU here. Use cpu, or install torch for CUDA")
    module = import_module(f"{__package__}.{kind}")
    try:
        with single_precision():
            if kind == "mace":
                return module.Mace(path, torch.device(device_name), head)
            return module.Chgnet(path, torch.device(device_name))
    except MatloopError:
        raise
    except Exception as error:  # unpickling a wrong file can raise anything
        raise InputError(f"{path} cannot be read as a {kind} model: {error!r}") from error
