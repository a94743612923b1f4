"""Where a run loses its true items: in retrieval, at the pool's size limit, or in ranking."""

import pandas as pd

from shortlist.competition.errors import InputError
from shortlist.ensembles.ensemble import BLEND
from shortlist.store.folder import Run
from shortlist.store.record import SourceRecall, TrueItems


def misses_table(run: Run, name: str) -> pd.DataFrame:
    """A row for each kind of true item, and one for all. All but the first column are shares."""
    if not (kinds := run.track(name).true_items):
        raise InputError(f"{why_unrecorded(run, name)} `segments()` says where its score is low.")
    rows = [kind.model_dump() for kind in kinds.values()]
    counts = pd.DataFrame(rows, [*kinds], [*TrueItems.model_fields], float)
    counts.loc["all"] = total = counts.sum(min_count=1)
    table = counts.div(counts["true"], axis=0).drop(columns="true")
    table.insert(0, "true_items", counts["true"].astype(int))
    table.insert(1, "share", counts["true"] / total["true"])
    return table.assign(share_of_hits=counts.listed / total.listed).rename_axis("kind")


def sources_table(run: Run, name: str) -> pd.DataFrame:
    """A row for each source and the pool, by recall. `score` is that of its own lists."""
    track = run.track(name)
    if not track.recall:
        raise InputError(why_unrecorded(run, name))
    rows = [source.model_dump() for source in track.recall.values()]
    table = pd.DataFrame(rows, [*track.recall], [*SourceRecall.model_fields], float)
    table["score"] = pd.Series(run.scores[name], dtype=float)
    return table.sort_values("recall", ascending=False, kind="stable").rename_axis("source")


def why_unrecorded(run: Run, name: str) -> str:
    """A sentence that says why a run lacks these figures, or lacks those of the pool."""
    track = run.track(name)
    if track.score is None:
        return f"Run {run.id} has no validation labels for {name}."
    if run.record.kind == "blend":
        return f"Run {run.id} is a blend of files, and has no pool. Look at its members."
    if track.of_pairs:
        return f"{name} gives every asked pair a probability, so no true item is left out."
    if not track.true_items:
        return f"Run {run.id} is of an earlier release, which didn't count this. Make it again."
    if track.model != BLEND:
        return f"Run {run.id} is of {track.model} alone, and has no pool."
    return f"{name} lists groups, and its sources and pool hold items."
