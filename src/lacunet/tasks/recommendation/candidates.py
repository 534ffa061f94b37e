"""The kernels of candidate generation: item-based and user-based nearest neighbors, and each candidate's features."""

from typing import NamedTuple

import numpy as np

from lacunet.core.jit import kernel
from lacunet.neighbor_search.min_heap import partition_top_k

type CsrArrays = tuple[np.ndarray, np.ndarray, np.ndarray]

LIST_SIZE = 150  # the candidates of a user on which the reranker is trained and normalized
_POPULAR_COUNT = 15  # the most popular items, which are always among them
_MAX_FANOUT = 1000  # a hub's neighbors are subsampled to this number, which keeps the cost linear in the edges
_CONTENT_WEIGHT = 0.25
_EPSILON = 1e-12

# The feature columns. The first `_TOTAL_COUNT` are accumulated over the user's items and over its nearest users.
ITEM_SUM = 0
_ITEM_SCALED_SUM = 1
_ITEM_SQUARES = 2
_ITEM_MAX = 3
_ITEM_COUNT = 4
PEER_SUM = 5
_PEER_SCALED_SUM = 6
_PEER_CUBES = 7
_PEER_MAX = 8
_PEER_COUNT = 9
_RECENT_ITEM_SUM = 10
_RECENT_PEER_SUM = 11
CONTENT_ITEM_SUM = 12
CONTENT_PEER_SUM = 13
_TOTAL_COUNT = 14
_ITEM_DEGREE = 14
_ITEM_RECENT_DEGREE = 15
_ITEM_MEAN_WEIGHT = 16
USER_DEGREE = 17
_USER_POPULARITY = 18
_NEAREST_PEER = 19
_PEER_TOTAL = 20
FUSED_SCORE = 21
_RANK = 22
_NEIGHBORHOOD = 23  # four columns
_SPECTRUM = 27  # for each of `RANKS`: the low-pass filter, then the item's norm, then the cosine
RANKS = (8, 32, 96, 256)
NONNEGATIVE_FEATURE_COUNT = _SPECTRUM + 2 * len(RANKS)
FEATURE_COUNT = _SPECTRUM + 3 * len(RANKS)


class IndexArrays(NamedTuple):
    """The inputs of `generate_candidates` that are the same for all users.

    Attributes:
        by_user: The user × item weights.
        recency: For each entry of `by_user`, a factor that decays with its age; 1 without times.
        user_degrees: The sum of each user's weights.
        item_degrees: The sum of each item's weights.
        item_counts: The number of each item's edges.
        recent_degrees: The sum of each item's weights times `recency`.
        popular_items: All items, the most popular first.
        related_items: Each item's nearest items by shared users.
        related_weights: Their similarities; 0 marks padding.
        similar_users: Each user's nearest users by content.
        similar_items: Each item's nearest items by content.
        vectors: The right singular vectors of the degree-normalized matrix.
    """

    by_user: CsrArrays
    recency: np.ndarray
    user_degrees: np.ndarray
    item_degrees: np.ndarray
    item_counts: np.ndarray
    recent_degrees: np.ndarray
    popular_items: np.ndarray
    related_items: np.ndarray
    related_weights: np.ndarray
    similar_users: CsrArrays
    similar_items: CsrArrays
    vectors: np.ndarray


class Candidates(NamedTuple):
    """The candidates of several users, one row each.

    Attributes:
        items: Item indices; −1 is padding.
        features: `FEATURE_COUNT` values for each candidate.
        sources: For each candidate, the user's two items that share the most users with it, and the user's item with
            the most similar content; −1 where there is none.
    """

    items: np.ndarray
    features: np.ndarray
    sources: np.ndarray


class _Accumulator(NamedTuple):
    """Totals for the items that one user reaches. `slots` maps an item to its row, −1, or −2 for the user's own."""

    slots: np.ndarray
    items: np.ndarray
    totals: np.ndarray
    sources: np.ndarray
    source_weights: np.ndarray


@kernel
def find_neighbors(
    matrix: CsrArrays,
    transposed: CsrArrays,
    row_degrees: np.ndarray,
    column_degrees: np.ndarray,
    rows: np.ndarray,
    neighbors: np.ndarray,
    similarities: np.ndarray,
) -> None:
    """Fill in the nearest rows of `rows`, by the cosine of their weights with each column scaled by degree^(−1/4)."""
    indptr, indices, data = matrix
    column_indptr, column_indices, column_data = transposed
    totals = np.zeros(len(row_degrees), np.float32)
    reached = np.empty(len(row_degrees) + 1, np.int32)
    scores = np.empty(len(row_degrees), np.float32)
    for index, row in enumerate(rows):
        count = 0
        totals[row] = 1  # marks the row as reached, so that it is not its own neighbor
        for entry in range(indptr[row], indptr[row + 1]):
            column = indices[entry]
            stride = 1 + (column_indptr[column + 1] - column_indptr[column]) // _MAX_FANOUT
            weight = np.float32(data[entry] * stride / np.sqrt(column_degrees[column]))
            for other_entry in range(column_indptr[column] + row % stride, column_indptr[column + 1], stride):
                other = column_indices[other_entry]
                reached[count] = other
                count += int(totals[other] == 0)  # branchless: the comparison is unpredictable
                totals[other] += weight * column_data[other_entry]
        totals[row] = 0
        for k in range(count):
            scores[k] = totals[reached[k]] / np.sqrt(row_degrees[reached[k]] * row_degrees[row])
            totals[reached[k]] = 0
        for k in range(partition_top_k(reached, scores, count, neighbors.shape[1])):
            neighbors[index, k] = reached[k]
            similarities[index, k] = scores[k]


@kernel
def generate_candidates(
    index: IndexArrays, users: np.ndarray, peers: np.ndarray, peer_weights: np.ndarray, out: Candidates
) -> None:
    """Fill in `out` for `users`, whose nearest users by shared items are the rows of `peers`."""
    item_count = len(index.item_degrees)
    accumulator = _Accumulator(
        np.full(item_count, -1, np.int32),
        np.empty(item_count, np.int32),
        np.empty((item_count, _TOTAL_COUNT), np.float32),
        np.empty((item_count, 3), np.int32),
        np.empty((item_count, 3), np.float32),
    )
    indptr, indices, data = index.by_user
    for row, user in enumerate(users):
        history = indices[indptr[user] : indptr[user + 1]]
        accumulator.slots[history] = -2
        count = _add_popular_items(index, out.items.shape[1], accumulator)
        count = _add_item_neighbors(index, user, accumulator, count)
        count = _add_peer_items(index, user, peers[row], peer_weights[row], accumulator, count)
        slots, scores = _select_candidates(index, accumulator, count, out.items.shape[1])

        profile = np.zeros(index.vectors.shape[1], np.float32)
        popularity = 0.0
        for entry in range(indptr[user], indptr[user + 1]):
            scale = data[entry] / np.sqrt(index.item_degrees[indices[entry]])
            for k in range(len(profile)):
                profile[k] += scale * index.vectors[indices[entry], k]
            popularity += np.log(index.item_counts[indices[entry]]) / len(history)
        nearest_peer = peer_weights[row].max()
        peer_total = peer_weights[row].sum()
        for column, slot in enumerate(slots):
            item = accumulator.items[slot]
            out.items[row, column] = item
            features = out.features[row, column]
            for k in range(3):
                out.sources[row, column, k] = accumulator.sources[slot, k]
            for k in range(_TOTAL_COUNT):
                features[k] = accumulator.totals[slot, k]
            features[_ITEM_DEGREE] = index.item_degrees[item]
            features[_ITEM_RECENT_DEGREE] = index.recent_degrees[item]
            features[_ITEM_MEAN_WEIGHT] = (index.item_degrees[item] + 1) / (index.item_counts[item] + 1)
            features[USER_DEGREE] = len(history)
            features[_USER_POPULARITY] = popularity
            features[_NEAREST_PEER] = nearest_peer
            features[_PEER_TOTAL] = peer_total
            features[FUSED_SCORE] = scores[column]
            rank = 1
            for k in range(min(len(scores), LIST_SIZE)):
                rank += int(scores[k] > scores[column])
            features[_RANK] = rank
            _compute_neighborhood_features(index, item, accumulator, features)
            _compute_spectral_features(index.vectors[item], profile, index.item_degrees[item], features)
        accumulator.slots[accumulator.items[:count]] = -1
        accumulator.slots[history] = -1


@kernel
def _allocate_slot(accumulator: _Accumulator, item: int, slot: int) -> int:
    """Assign the empty row `slot` to `item`, and return the new number of rows."""
    accumulator.slots[item] = slot
    accumulator.items[slot] = item
    for k in range(_TOTAL_COUNT):
        accumulator.totals[slot, k] = 0
    for k in range(3):
        accumulator.sources[slot, k] = -1
        accumulator.source_weights[slot, k] = 0
    return slot + 1


@kernel
def _add_popular_items(index: IndexArrays, max_count: int, accumulator: _Accumulator) -> int:
    count = 0
    for item in index.popular_items:
        if count == max_count:
            break
        if accumulator.slots[item] == -1:
            count = _allocate_slot(accumulator, item, count)
    return count


@kernel
def _add_item_neighbors(index: IndexArrays, user: int, accumulator: _Accumulator, count: int) -> int:
    indptr, indices, data = index.by_user
    content_indptr, content_indices, content_data = index.similar_items
    slots, _, totals, sources, source_weights = accumulator
    related_items = index.related_items
    related_weights = index.related_weights
    for entry in range(indptr[user], indptr[user + 1]):
        source = indices[entry]
        scale = 1 / np.sqrt(index.item_degrees[source])
        recency = index.recency[entry]
        for k in range(related_items.shape[1]):
            item = related_items[source, k]
            weight = related_weights[source, k] * data[entry]
            if weight == 0 or slots[item] == -2:
                continue
            if slots[item] == -1:
                count = _allocate_slot(accumulator, item, count)
            slot = slots[item]
            totals[slot, ITEM_SUM] += weight
            totals[slot, _ITEM_SCALED_SUM] += weight * scale
            totals[slot, _ITEM_SQUARES] += weight * weight
            totals[slot, _ITEM_MAX] = max(totals[slot, _ITEM_MAX], weight)
            totals[slot, _ITEM_COUNT] += 1
            totals[slot, _RECENT_ITEM_SUM] += weight * recency
            if weight > source_weights[slot, 0]:
                sources[slot, 1] = sources[slot, 0]
                source_weights[slot, 1] = source_weights[slot, 0]
                sources[slot, 0] = source
                source_weights[slot, 0] = weight
            elif weight > source_weights[slot, 1]:
                sources[slot, 1] = source
                source_weights[slot, 1] = weight
        for content_entry in range(content_indptr[source], content_indptr[source + 1]):
            item = content_indices[content_entry]
            if slots[item] == -2:
                continue
            if slots[item] == -1:
                count = _allocate_slot(accumulator, item, count)
            slot = slots[item]
            weight = content_data[content_entry] * data[entry]
            totals[slot, CONTENT_ITEM_SUM] += weight
            if weight > source_weights[slot, 2]:
                sources[slot, 2] = source
                source_weights[slot, 2] = weight
    return count


@kernel
def _add_peer_items(
    index: IndexArrays, user: int, peers: np.ndarray, peer_weights: np.ndarray, accumulator: _Accumulator, count: int
) -> int:
    """Add the items of `peers`, and then those of the user's nearest users by content."""
    indptr, indices, data = index.by_user
    content_indptr, content_indices, content_data = index.similar_users
    slots = accumulator.slots
    totals = accumulator.totals
    recency = index.recency
    for k in range(len(peers) + content_indptr[user + 1] - content_indptr[user]):
        is_content_peer = k >= len(peers)
        content_entry = content_indptr[user] + k - len(peers)
        peer = content_indices[content_entry] if is_content_peer else peers[k]
        similarity = content_data[content_entry] if is_content_peer else peer_weights[k]
        if similarity == 0:
            continue
        scale = 1 / np.sqrt(index.user_degrees[peer])
        for entry in range(indptr[peer], indptr[peer + 1], 1 + (indptr[peer + 1] - indptr[peer]) // _MAX_FANOUT):
            item = indices[entry]
            if slots[item] == -2:
                continue
            if slots[item] == -1:
                count = _allocate_slot(accumulator, item, count)
            slot = slots[item]
            weight = similarity * data[entry]
            if is_content_peer:
                totals[slot, CONTENT_PEER_SUM] += weight
                continue
            totals[slot, PEER_SUM] += weight
            totals[slot, _PEER_SCALED_SUM] += weight * scale
            totals[slot, _PEER_CUBES] += weight * weight * weight
            totals[slot, _PEER_MAX] = max(totals[slot, _PEER_MAX], weight)
            totals[slot, _PEER_COUNT] += 1
            totals[slot, _RECENT_PEER_SUM] += weight * recency[entry]
    return count


@kernel
def _select_candidates(
    index: IndexArrays, accumulator: _Accumulator, count: int, max_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the slots with the highest sum of the four max-normalized neighbor scores, and those sums."""
    totals = accumulator.totals
    scores = np.zeros(count, np.float32)
    values = np.empty(count, np.float32)
    for column in (ITEM_SUM, _PEER_SCALED_SUM, CONTENT_ITEM_SUM, CONTENT_PEER_SUM):
        maximum = _EPSILON
        for slot in range(count):
            values[slot] = totals[slot, column]
            if column == _PEER_SCALED_SUM and values[slot] > 0:  # discounts popularity
                values[slot] /= np.sqrt(np.sqrt(index.item_degrees[accumulator.items[slot]]))
            maximum = max(maximum, values[slot])
        scale = np.float32((_CONTENT_WEIGHT if column >= CONTENT_ITEM_SUM else 1) / maximum)
        for slot in range(count):
            scores[slot] += scale * values[slot]
    for slot in range(count):  # the first slots are in the order of popularity
        if slot < _POPULAR_COUNT:
            values[slot] = 2 * _POPULAR_COUNT - slot
        else:
            values[slot] = scores[slot] if scores[slot] > 0 else -slot
    slots = np.arange(count, dtype=np.int32)
    size = partition_top_k(slots, values, count, max_count)
    slots = slots[np.argsort(-values[:size])]
    return slots, scores[slots]


@kernel
def _compute_neighborhood_features(
    index: IndexArrays, item: int, accumulator: _Accumulator, features: np.ndarray
) -> None:
    """Measure how much of the item's neighborhood is among the user's items, or has high neighbor scores."""
    total = np.float32(_EPSILON)
    linked = np.float32(0)
    item_score = np.float32(0)
    peer_score = np.float32(0)
    for k in range(index.related_items.shape[1]):
        weight = index.related_weights[item, k]
        slot = accumulator.slots[index.related_items[item, k]]
        total += weight
        if slot >= 0:
            item_score += weight * accumulator.totals[slot, ITEM_SUM]
            peer_score += weight * accumulator.totals[slot, _PEER_SCALED_SUM]
        elif slot == -2:
            linked += weight
    features[_NEIGHBORHOOD] = total
    features[_NEIGHBORHOOD + 1] = linked / total
    features[_NEIGHBORHOOD + 2] = item_score / total
    features[_NEIGHBORHOOD + 3] = peer_score / total


@kernel
def _compute_spectral_features(vector: np.ndarray, profile: np.ndarray, degree: float, features: np.ndarray) -> None:
    """Evaluate the ideal low-pass filter of GF-CF (Shen et al., 2021) at each of `RANKS`."""
    product = np.float32(0)
    item_norm = np.float32(1e-9)
    user_norm = np.float32(1e-9)
    start = 0
    for band, stop in enumerate(RANKS):
        item_band = vector[start:stop]
        user_band = profile[start:stop]
        for k in range(len(item_band)):
            product += item_band[k] * user_band[k]
            item_norm += item_band[k] * item_band[k]
            user_norm += user_band[k] * user_band[k]
        features[_SPECTRUM + band] = max(product, 0) * np.sqrt(degree)
        features[_SPECTRUM + len(RANKS) + band] = item_norm
        features[_SPECTRUM + 2 * len(RANKS) + band] = product / np.sqrt(item_norm * user_norm)
        start = stop
