"""The few facts about the data that a score should be read with."""

import numpy as np

from competition.competition import Competition
from competition.ids import among
from competition.splits import window_of
from shortlist.purchases import purchases_before


def key_facts(competition: Competition) -> dict[str, str]:
    past, whole = purchases_before(competition, "validation"), purchases_before(competition, "test")
    items = competition.items.ids.append(whole.ids).unique()
    facts = {
        "Buyers": f"{len(whole):,}",
        "Items": f"{len(items):,}",
        "Distinct purchases": f"{len(whole.codes):,}",
        "Median history": f"{np.median(whole.lengths):g}",
    }
    if later := len(whole.codes) - len(past.codes):
        new = ~among(whole.ids, past.ids)[whole.codes]
        facts["Validation purchases of new items"] = f"{new.sum() / later:.0%}"
    facts["Validation"] = str(window_of(competition, "validation"))
    facts["Test"] = str(window_of(competition, "test"))
    return facts
