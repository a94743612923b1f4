"""What a track asks for at the level of items.

Tracks with equal tasks share their candidates and rankers. A track of groups has the task of
finding the items behind them.
"""

from dataclasses import dataclass, field

from shortlist.competition.lists import IdLists
from shortlist.competition.spec import TargetSpec

# How far down a list of items is rolled up to groups.
ROLL_UP_DEPTH = 50


@dataclass(frozen=True)
class Task:
    depth: int  # how many items a list needs
    repeats: bool
    only_repeats: bool = False
    targets: dict[str, TargetSpec] = field(default_factory=dict)
    kinds: tuple[str, ...] = ()  # of the events that are labels; all if there is none
    candidates: IdLists | None = None  # the test's given lists
    calibrated: bool = False  # whether probabilities matter, and not only their order
    of_pairs: bool = False  # whether every candidate is scored by its probability, and no list is
