"""The few facts about the data that a score should be read with."""

import numpy as np

from shortlist.competition.competition import Competition
from shortlist.competition.holdouts.registry import holdout_of
from shortlist.competition.reading.ids import among
from shortlist.competition.splits import describe_split


def key_facts(competition: Competition) -> dict[str, str]:
    holdout = holdout_of(competition)
    history = holdout.history
    lengths = np.diff(history.bought.indptr)[history.seen]
    is_of_sessions = competition.openings is not None
    facts = {
        "Sessions" if is_of_sessions else "Users with a history": f"{len(lengths):,}",
        "Items": f"{len(history.items):,}",
        "Events": f"{len(history.events):,}",
        "Median history": f"{np.median(lengths):g}",
    }
    if (fold := holdout.fold(0)) and len(fold.hidden):
        known = among(fold.item_ids, fold.history.items.ids[fold.history.sold])
        facts["New items"] = f"{1 - known[fold.hidden.item].mean():.0%} of validation events"
    facts["Validation"] = describe_split(competition, "validation")
    facts["Test"] = describe_split(competition, "test")
    return facts
