"""Every built-in family of ranker features, by name."""

from features.activity import Activity, Trends
from features.affinity import Affinity
from features.co_purchase import CoPurchase
from features.feature import Feature
from features.habits import Habits
from features.interests import Interests
from features.likeness import Likeness
from features.repeats import Repeats
from features.segments import Segments
from features.timing import Timing

FAMILIES: dict[str, type[Feature]] = {
    family.name: family
    for family in (
        Activity,
        Trends,
        Timing,
        Affinity,
        Habits,
        Repeats,
        CoPurchase,
        Segments,
        Interests,
        Likeness,
    )
}
