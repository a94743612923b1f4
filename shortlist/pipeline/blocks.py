"""The blocks in which requests are ranked."""

from collections.abc import Sequence

import numpy as np

from shortlist.competition.arrays import Ints
from shortlist.competition.padding import by_depth
from shortlist.competition.requests import Requests
from shortlist.competition.track import Track
from shortlist.execution.workers import blocks_of

# With more requests than this, larger blocks still give every thread its share.
MANY_REQUESTS = 20_000


def blocks_to_rank(requests: Requests, tracks: Sequence[Track]) -> list[tuple[Ints, Requests]]:
    """Each block's positions and its requests, in order."""
    blocks = blocks_of(np.arange(len(requests)), double=len(requests) > MANY_REQUESTS)
    depths = requests.depths(max(track.depth for track in tracks))
    return [(positions, requests.take(positions)) for positions in by_depth(blocks, depths)]
