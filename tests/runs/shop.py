"""A made-up competition small enough to score by hand, and runs of it with chosen predictions.

Users u00 to u39 all validate. The even ones own `old`, and go on to buy `a`. The odd ones own
`old`, `a` and `b`, and go on to buy `new`, which nobody had bought. The test has u08 to u39,
who are enough of them to stand for all, and the new users u52 to u59.
"""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from shortlist.competition.load import load_competition
from shortlist.store.draft import new_run
from shortlist.store.record import FoldScore, ModelScore, RunRecord, TrackRecord

K = 3
_LOADED = {}
VALIDATION_USERS = [f"u{n:02}" for n in range(40)]
TEST_USERS = [f"u{n:02}" for n in [*range(8, 40), *range(52, 60)]]
TITLES = {
    "old": "投資理財基礎課",
    "a": "<script>document.title='hacked'</script>",
    "b": "From $5 to $x^{ & more",
    "c": "水彩入門",
    "d": "",
    "e": "Knitting",
    "new": "</text></svg><img src=x>新課",
}
SPEC = f"""
name = "shop"
events = {{ file = "train.csv", user = "user", item = "items", list_separator = " " }}
items = {{ file = "items.csv", id = "item", title = "title" }}

[splits]
train = {{ start = 2024-01-01, end = 2024-06-30 }}
validation = {{ start = 2024-07-01, end = 2024-07-31 }}
test = {{ start = 2024-08-01, end = 2024-08-31 }}

[tracks.next]
users = "sample.csv"
validation = "truth.csv"
k = {K}
kaggle = "shop-contest"
"""


def write_lists(path, users, even, odd=None):
    """Even users get one list and odd users the other."""
    lists = even, even if odd is None else odd
    rows = "".join(f"{user},{lists[int(user[1:]) % 2]}\n" for user in users)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("user,items\n" + rows, encoding="utf-8")
    return path


def recorded(score):
    return ModelScore(value=score, low=score - 0.1, high=score + 0.1)


def folds(**scores):
    return [
        FoldScore(name=name, users=40, scores={"als": recorded(score)})
        for name, score in scores.items()
    ]


def lists_in(path):
    return dict(line.split(",") for line in Path(path).read_text().splitlines()[1:])


@dataclass(frozen=True)
class Shop:
    data: Path
    out: Path

    def write(self, **track):
        """`track` holds further keys of the track."""
        write_lists(self.data / "train.csv", VALIDATION_USERS, "old", "old a b")
        write_lists(self.data / "truth.csv", VALIDATION_USERS, "a", "new")
        write_lists(self.data / "sample.csv", TEST_USERS, "c")
        titles = "".join(f"{item},{title}\n" for item, title in TITLES.items())
        (self.data / "items.csv").write_text("item,title\n" + titles, encoding="utf-8")
        keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in track.items())
        (self.data / "competition.toml").write_text(SPEC + keys)
        return self

    def _competition(self):
        """Most tests' shops are the same, so each is loaded once."""
        files = tuple((file.name, file.read_bytes()) for file in sorted(self.data.glob("*.*")))
        if files not in _LOADED:
            _LOADED[files] = load_competition(self.data)
        return _LOADED[files]

    def run(self, even="a c d", odd="c new d", *, score=0.75, test="c d e", track=(), **fields):
        """`score` is recorded as given. None, for it or for `test`, leaves that pass out."""
        scores = {"als": recorded(score)} if score else {}
        competition = self._competition()
        basics = {"model": "als", "submission": bool(test), "scores": scores}
        described = TrackRecord.of(competition.track("next"), **basics)
        if score:
            described.scored_on(competition.folds(competition.track("next")).validation())
        record = {
            "started": datetime.now(UTC),
            "competition": "shop",
            "data": str(self.data),
            "fingerprint": competition.fingerprint,
            "seed": 0,
            "settings": {"als": {"factors": 8}},
            "versions": {},
            "seconds": {"total": 1.0},
            "tracks": {"next": TrackRecord(**dict(described) | {"label": None} | dict(track))},
        }
        with new_run(self.out) as draft:
            if test:
                write_lists(draft.path / "next.csv", TEST_USERS, test)
            if score:
                write_lists(draft.path / "validation" / "next.csv", VALIDATION_USERS, even, odd)
            return draft.finish(RunRecord(**record | fields))
