"""One synthetic log, laid out as a competition with each kind of holdout."""

import json

import numpy as np
import pandas as pd

from shortlist.competition.load import load_competition
from shortlist.competition.options import dotted
from tests.pipeline.logs import draw_log

LAST_TRAIN_DAY = "2024-02-19"
SPLITS = {
    "train": {"start": "2024-01-01", "end": LAST_TRAIN_DAY},
    "validation": {"start": "2024-02-20", "end": "2024-02-29"},
    "test": {"start": "2024-03-01", "end": "2024-03-10"},
}
SESSIONS = {"take": "session", "test": "openings.csv"}
GIVEN = {"splits": SPLITS, "tracks.next.validation": "truth.csv"}
RULES = {
    "windows": {"events.time": "day", "windows.days": 10},
    "splits": {"events.time": "day", **GIVEN},
    "undated-splits": GIVEN,
    "last": {"events.order": "step", "holdout.take": "last"},
    "random": {"holdout": {"take": "random", "share": 0.2}},
    "session": {"events.order": "step", "holdout": SESSIONS},
    "dated-session": {
        "events": {"time": "day", "order": "step"},
        "holdout": SESSIONS | {"hide": "rest"},
    },
}
HOLDOUTS = [*RULES]  # those that are run from end to end on this log
RULES |= {
    "one": {"holdout": {"take": "one", "test": "test.csv"}},
    "rows": {"holdout": {"take": "rows", "test": "test.csv"}},
}


def log_for(holdout, **sizes):
    """`line` numbers the rows. For sessions, a user starts a new one every ten days."""
    log = draw_log(**{"users": 120, "events": 2400} | sizes).sort_values("day", kind="stable")
    if "session" in holdout:
        log["user"] += "-" + (pd.factorize(log.day)[0] // 10).astype(str).astype(object)
    if holdout == "rows":
        log["user"] += [f"-{number}" for number in range(len(log))]
    return numbered(log[["user", "item", "day"]])


def planted_log(holdout):
    """A log whose every label is certain, so a sound recipe scores 1 and popularity under 0.2.

    Each user goes round the four items of one of 15 clubs, once every ten days, from a start
    of their own. For sessions, each round is a session.
    """
    user, period, place = np.indices((120, 6, 4)).reshape(3, -1)
    log = pd.DataFrame(
        {
            "user": [f"u{number:03}" for number in user],
            "item": [f"{number:03}" for number in user % 15 * 4 + (user + place) % 4],
            "day": (np.datetime64("2024-01-01") + 10 * period + 3 * place).astype(str),
        }
    )
    if "session" in holdout:
        log["user"] += [f"-{number}" for number in period]
    return numbered(log.sort_values("day", kind="stable"))


def numbered(log):
    return log.assign(step=log.groupby("user").cumcount(), line=np.arange(len(log)))


def tables_for(holdout, log):
    late, tables = log.day > LAST_TRAIN_DAY, {"log.csv": log}
    users = log.user
    if "splits" in holdout:
        tables = {"log.csv": log[~late], "truth.csv": as_lists(log[late])}
    if "session" in holdout:
        late = log.groupby("user").day.transform("min") > LAST_TRAIN_DAY
        tables = {"log.csv": log[~late], "openings.csv": log[late & (log.step < 3)]}
        users = log.user[late]
    if holdout in ("one", "rows"):
        late = log.user.str.endswith("7")
        test = log[late] if holdout == "one" else log.loc[late, ["user"]].drop_duplicates()
        tables, users = {"log.csv": log[~late], "test.csv": test}, test.user
    return tables | {"sample.csv": pd.DataFrame({"user": sorted(set(users)), "items": "x"})}


def as_lists(log):
    return log.groupby("user").item.agg(lambda items: " ".join(sorted(set(items)))).reset_index()


def write_contest(folder, holdout, log=None, keys=None, tables=None):
    """`keys` are added to the competition file, and `tables` to its files."""
    folder.mkdir(parents=True)
    log = log_for(holdout) if log is None else log
    for name, table in (tables_for(holdout, log) | (tables or {})).items():
        table.to_csv(folder / name, index=False)
    spec = {
        "events": {"file": "log.csv", "user": "user", "item": "item", "numbers": ["line"]},
        "tracks.next": {"users": "sample.csv", "k": 5},
    }
    spec = dotted(spec) | dotted(RULES[holdout]) | dotted(keys or {})
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in spec.items() if value is not None]
    (folder / "competition.toml").write_text("".join(lines))
    return folder


def with_other_labels(holdout, log, data):
    """The same log, with another item in every row that the validation pass doesn't know."""
    known = log.line.isin(
        load_competition(data).holdout().history_before("validation").events.numbers["line"]
    )
    if holdout == "random":
        # Which pairs are hidden follows from their ids, so the labels change by losing half.
        return log[known | (log.item.astype(int) % 2 == 0)]
    if holdout == "one":
        # Likewise, so the labels change by being bought once more.
        again = log[~known & ~log.user.str.endswith("7")]
        return pd.concat([log, again.assign(line=again.line + len(log))])
    if "session" in holdout:
        known |= log.line.isin(tables_for(holdout, log)["openings.csv"].line)
    return log.assign(item=log.item.where(known, np.random.default_rng(0).permutation(log.item)))
