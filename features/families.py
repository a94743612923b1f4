"""Every built-in family of ranker features, by name."""

from features.affinity import Affinity
from features.co_purchase import CoPurchase
from features.feature import Feature
from features.habits import Habits
from features.interests import Interests
from features.likeness import Likeness
from features.repeats import Repeats
from features.segments import Segments
from features.timing import Timing
from features.trends import Trends

FAMILIES: dict[str, type[Feature]] = {
    family.name: family
    for family in (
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
