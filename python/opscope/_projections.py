"""A few numbers from which the distance between two tensors can be estimated, without either tensor."""

import functools
import random
from typing import Any

import torch

# Logs are compared with those of other versions, so these two and the seeds never change.
_COUNT = 16
_WIDTH = 4099
_ROWS_AT_ONCE = 1024


@functools.lru_cache(maxsize=256)
def _signs(seed: int, rows: int, dtype: Any, device: Any) -> Any:
    """From Python's generator, since PyTorch's differ between devices and belong to the model."""
    generator = random.Random(seed)
    words = torch.tensor([generator.getrandbits(_COUNT) for _ in range(rows)], device="cpu")
    return (((words[:, None] >> torch.arange(_COUNT, device="cpu")) & 1) * 2 - 1).to(device, dtype)


def norm_and_projections(tensor: Any) -> list[float]:
    """The Euclidean norm, then the products with 16 vectors of random signs. What a mask has put in counts as 0.

    The values are laid out in rows, and each sign is that of its column times that of its row, so that no table of
    signs is as large as the tensor.
    """
    dtype = torch.float32 if tensor.device.type == "mps" else torch.float64
    lowest = max(0.99 * torch.finfo(tensor.dtype).min, -1e30) if tensor.element_size() > 1 else -1e30
    of_columns = _signs(0, _WIDTH, dtype, tensor.device)
    totals = torch.zeros(_COUNT + 1, dtype=dtype, device=tensor.device)
    for number, piece in enumerate(tensor.detach().reshape(-1).split(_WIDTH * _ROWS_AT_ONCE)):
        values = piece.to(dtype)
        values = torch.where(values.isfinite() & (values > lowest), values, 0)
        width = min(len(values), _WIDTH)
        rows = torch.nn.functional.pad(values, (0, -len(values) % width)).view(-1, width)
        of_rows = _signs(number + 1, _ROWS_AT_ONCE, dtype, tensor.device)[: len(rows)]
        totals[0] += values.dot(values)
        totals[1:] += (rows @ of_columns[:width] * of_rows).sum(0)
    squares, *projections = totals.tolist()
    return [squares**0.5, *projections]
