"""Lists are ranked in (requests, depth) arrays, in blocks that one long list can't make huge."""

from collections.abc import Iterable, Iterator

import numpy as np

from shortlist.competition.arrays import Ints

# This many of a request's candidates are ranked and keep their scores, however few the others have.
USUAL_DEPTH = 100
# An array of more than this many slots holds at most so many for each candidate.
CHEAP_SLOTS, SLOTS_PER_CANDIDATE = 100_000, 4


def depths_for(candidates: Ints, k: int) -> Ints:
    """(requests,) how many of `k` places are worth ranking, for so many given candidates."""
    return np.minimum(np.maximum(candidates, USUAL_DEPTH), k, dtype=np.int64)


def by_depth(blocks: Iterable[Ints], depths: Ints) -> Iterator[Ints]:
    """The `blocks` of positions, halved until no long list is padded with many short ones."""
    for block in blocks:
        own = depths[block]
        if len(own) * own.max() <= max(CHEAP_SLOTS, SLOTS_PER_CANDIDATE * own.sum()):
            yield block
        else:
            yield from by_depth(np.array_split(block, 2), depths)
