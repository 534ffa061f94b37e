"""Exact maximum inner product search on a device."""

import numpy as np
import torch
from torch import Tensor

from lacunet.core.progress import track_stage
from lacunet.gpu.transfer import download_tensor, upload_array
from lacunet.neighbor_search.dense import SearchResult

SCORES_PER_CHUNK = 2**27
_GROUP_SIZE = 128
_SELECTION_COST = 16  # the memory of a score that `_select_top_k` reads, relative to one that it does not


def search_on_device(
    device: torch.device, queries: np.ndarray, candidates: np.ndarray, k: int, *, exclude: np.ndarray
) -> SearchResult:
    """The equivalent of an exact `search_neighbors`, for `k` up to the number of candidates."""
    rows = np.full((len(queries), k), -1, np.int32)
    scores = np.full((len(queries), k), -np.inf, np.float32)
    if not k:
        return SearchResult(rows, scores, None)
    padding = -len(candidates) % _GROUP_SIZE
    device_candidates = torch.nn.functional.pad(upload_array(candidates, device, np.float32), (0, 0, 0, padding))
    selected_count = min(k * _GROUP_SIZE, len(device_candidates))
    chunk_size = max(1, SCORES_PER_CHUNK // (sum(device_candidates.shape) + _SELECTION_COST * selected_count))
    with track_stage("Finding neighbors", len(queries)) as advance:
        for start in range(0, len(queries), chunk_size):
            chunk = slice(start, start + chunk_size)
            products = upload_array(queries[chunk], device, np.float32) @ device_candidates.T
            products[:, len(candidates) :] = -torch.inf
            excluded = upload_array(exclude[chunk, None], device, np.int64)
            products.scatter_add_(1, excluded.clip(0), torch.where(excluded >= 0, -torch.inf, 0.0))
            rows[chunk], scores[chunk] = map(download_tensor, _find_best_columns(products, k))
            advance(len(products))
            del products
    rows[scores == -np.inf] = -1
    return SearchResult(rows, scores, None)


def _find_best_columns(products: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return each row's `k` best columns and their values. They lie in the `k` groups with the largest maxima."""
    maxima = products.unflatten(1, (-1, _GROUP_SIZE)).amax(2)
    group_indices = torch.arange(maxima.shape[1], device=products.device)
    groups = _select_top_k(maxima, group_indices, min(k, len(group_indices)))
    columns = (groups[:, :, None] * _GROUP_SIZE + torch.arange(_GROUP_SIZE, device=products.device)).flatten(1)
    best_columns = columns.gather(1, _select_top_k(products.gather(1, columns), columns, k))
    return best_columns, products.gather(1, best_columns)


def _select_top_k(scores: Tensor, tie_breakers: Tensor, k: int) -> Tensor:
    """Return the indices of each row's `k` largest scores. Of equal scores, the lower of `tie_breakers` is first."""
    bits = scores.view(torch.int32)
    ordered_bits = torch.where(bits < 0, -(bits & 0x7FFFFFFF), bits)  # from sign and magnitude to two's complement
    return (ordered_bits.long() * 2**32 - tie_breakers).topk(k).indices
