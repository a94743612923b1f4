"""What a file's or a column's name suggests. A hint only chooses among what the contents allow."""

import re
from enum import Enum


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
    BACKWARDS = "ago|before|since|back|recency|recent|age|lag|elapsed|until|remaining|reverse|rank"
    KIND = "type|kind|event|action|behaviou?r|interaction|activity"
    RATING = "rating|rate|score|star|overall|grade"
    QUANTITY = "quantity|qty|unit"
    COUNT = "count|cnt|play|playcount"
    LABEL = (
        "label|target|y|click|clicked|purchased?|bought|liked|interested|taken|booked|accepted"
        "|converted|response|outcome|relevant"
    )
    REFUSAL = (
        "not|no|non|disliked?|dismiss|dismissed|uninterested|unwanted|skip|skipped|ignored?"
        "|rejected|declined|refused|hide|hid|hidden|blocked"
    )
    TITLE = "title|name|headline"
    PRICE = "price"
    LABELLED = "type|category|genre|group|class|brand|department|region|country|city|occupation"
    CREATED = (
        "created|creation|release|released|launch|launched|signup|join|joined|registered|added"
    )

    # Of files.
    LOG = (
        "train|training|event|interaction|rating|purchase|transaction|order|sale|log|click|view"
        "|history|review|urm|inter"
    )
    FEATURES = "icm|ucm|feature|attribute|tag|genre|genome|metadata|propertie|categorie"
    SAMPLE = "sample|submission|samplesubmission|submit|example|benchmark"
    TEST = "target|test|predict|eval|holdout"
    CANDIDATES = "candidate|impression|negative|run|allowed"
    ANSWERS = "answer|solution|truth|label|qrel"

    def fits(self, name: str) -> bool:
        """`CustomerID`, `customer_no` and `customerid` all fit USER."""
        return len(self.other_words(name)) < len(_words(name))

    def is_all(self, name: str) -> bool:
        """`user_id` is all USER, and `user_country` only fits it."""
        return self.fits(name) and all(map(Hint.ID.fits, self.other_words(name)))

    def other_words(self, name: str) -> list[str]:
        return [word for word in _words(name) if not re.fullmatch(f"({self.value})(s|id)?", word)]


HELD_OUT = Hint.TEST, Hint.ANSWERS


def is_named_in(name: str, heading: str) -> bool:
    """Whether the heading has all of the name's words. `top_hotels` names `HotelID`."""

    def stems(text: str) -> set[str]:
        words = (re.sub("(id)?s?$", "", word) for word in _words(text, r"[^\W_]+"))
        return set(words) - {"", "code", "no"}

    return set() < stems(name) <= stems(heading)


def _words(name: str, word: str = "[a-z]+") -> list[str]:
    return re.findall(word, re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
