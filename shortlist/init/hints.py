"""What the name of a file or a column suggests. Hints are weighed with the contents."""

import re
from enum import Enum

# The points that a sign earns for a guess, by how seldom it misleads.
WEAK, FAIR, STRONG = 0.5, 2.0, 4.0


class Hint(Enum):
    """Each value is a pattern for one word of a name. A word may end in `s` or `id` as well."""

    USER = (
        "user|uid|usr|ucm|customer|cust|client|member|visitor|reviewer|buyer|shopper|account|person"
        "|student|learner|player|reader|listener|playlist|session|profile|msno"
    )
    ITEM = (
        "item|iid|aid|icm|product|prod|sku|asin|isbn|article|stock|stockcode|good|movie|film|book|song"
        "|track|artist|course|game|anime|video|recipe|hotel|venue|business|poi|new|content|app|job"
    )
    ID = "id|[a-z]{4,}id|code|no|key|idx|zip|zipcode|postcode"
    BASKET = "order|invoice|basket|transaction|receipt|visit|cart|session"
    TIME = "t|time|timestamp|ts|date|datetime|dat|dt|day|week|at|when"
    DAY = "day"
    WEEK = "week"
    CYCLE = "dow|weekday|of|since|hour|month|spent|duration|played|watch|dwell"
    ORDER = "position|pos|step|seq|sequence|order|rank|index|turn"
    KIND = "type|kind|event|action|behaviou?r|interaction|activity"
    RATING = "rating|rate|score|star|overall|grade"
    QUANTITY = "quantity|qty|unit|count|cnt|play|playcount"
    LABEL = "label|target|clicked|click|purchased|bought|liked"
    TITLE = "title|name|headline"
    PRICE = "price"
    LABELLED = "type|category|genre|group|class|brand|department|region|country|city|occupation"
    CREATED = "created|creation|release|released|launch|launched|signup|joined|registered|added"

    # Of files.
    LOG = (
        "train|training|event|interaction|rating|purchase|transaction|order|sale|log|click|view"
        "|history|review|urm|inter"
    )
    FEATURES = "icm|ucm|feature|attribute|tag|genre|genome|metadata|propertie|categorie"
    SAMPLE = "sample|submission|samplesubmission|submit|example"
    TARGETS = "target|test|predict|eval"
    CANDIDATES = "candidate|impression|negative|run"
    VALIDATION = "val|valid|validation|dev"
    ANSWERS = "test|answer|solution|truth|label|qrel|holdout"

    def fits(self, name: str) -> bool:
        """`CustomerID`, `customer_no` and `customerid` all fit USER."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
        words = re.findall("[a-z]+", spaced)
        return any(re.fullmatch(f"({self.value})(s|id)?", word) for word in words)
