"""Where PyTorch runs. Needs the neural extra."""

import logging
from functools import cache

from shortlist.competition.errors import InputError
from shortlist.competition.openmp import runtimes_clash

AUTO = "auto"

logger = logging.getLogger("shortlist")


@cache
def working_device(name: str) -> str:
    """The PyTorch device for `hardware.device`. `auto` is CUDA if that works, else the CPU."""
    import torch

    if runtimes_clash():
        torch.set_num_threads(1)
    if name != AUTO:
        if fault := _fault(name):
            raise InputError(
                f"hardware.device: PyTorch can't use {name!r} ({fault}). "
                f"Set it to cpu or {AUTO}, or install a build of PyTorch for that device."
            )
        return name
    if not torch.cuda.is_available():
        return "cpu"
    # `is_available` is true even if this build of PyTorch has no kernels for the card.
    if fault := _fault("cuda"):
        logger.warning("using the CPU, as PyTorch sees a GPU and can't use it (%s)", fault)
        return "cpu"
    logger.info("PyTorch uses the GPU")
    return "cuda"


def _fault(device: str) -> str | None:
    """The error from a tiny training step on `device`, if there is one."""
    import torch

    try:
        weights = torch.ones(2, 2, device=device, requires_grad=True)
        loss = (weights @ weights).relu().sum()
        loss.backward()
        loss.item()  # A GPU reports a failure only once a result is read.
    except Exception as error:  # each backend raises its own kinds
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None
