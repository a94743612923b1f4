"""The few facts about the data that a score should be read with."""

import numpy as np

from shortlist.competition.competition import Competition
from shortlist.competition.purchases import purchases_before
from shortlist.competition.reading.ids import among
from shortlist.competition.splits import known_logs, window_of


def key_facts(competition: Competition) -> dict[str, str]:
    bought, logs = purchases_before(competition, "test"), known_logs(competition, "test")
    (before,) = known_logs(competition, "validation")
    purchases = sum(map(len, logs))
    facts = {
        "Buyers": f"{len(bought):,}",
        "Items": f"{competition.items.ids.append(bought.ids).nunique():,}",
        "Purchases": f"{purchases:,}",
        "Median history": f"{np.median(bought.lengths):g}",
    }
    if validation := purchases - len(before):
        known = before.item.remove_unused_categories().categories
        new = sum((~among(log.item.categories, known))[log.item.codes].sum() for log in logs)
        facts["New-item purchases"] = f"{new / validation:.0%} of validation"
    facts["Validation"] = str(window_of(competition, "validation"))
    facts["Test"] = str(window_of(competition, "test"))
    return facts
