"""Every built-in family of ranker features, by name."""

from shortlist.features.activity import Activity
from shortlist.features.affinity import Affinity
from shortlist.features.aggregates import Aggregates
from shortlist.features.co_purchase import CoPurchase
from shortlist.features.feature import Feature
from shortlist.features.habits import Habits
from shortlist.features.interests import Interests
from shortlist.features.matches import ColumnMatches
from shortlist.features.ratings import Ratings
from shortlist.features.repeats import Repeats
from shortlist.features.request_facts import RequestFacts
from shortlist.features.sales import ItemSales
from shortlist.features.segments import Segments
from shortlist.features.shown import Shown
from shortlist.features.text_similarity import TextSimilarity
from shortlist.features.timing import Timing
from shortlist.features.trends import Trends

FAMILIES: dict[str, type[Feature]] = {
    family.name: family
    for family in (
        ItemSales,
        Activity,
        Trends,
        Timing,
        Affinity,
        Habits,
        Repeats,
        CoPurchase,
        Segments,
        Interests,
        TextSimilarity,
        Ratings,
        RequestFacts,
        Shown,
        ColumnMatches,
        Aggregates,
    )
}
