import os
import shutil
import subprocess
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path

import pytest

from shortlist.competition.load import load_competition
from shortlist.runs.report.page import render_report
from shortlist.store.record import Demand, SourceRecall
from tests.runs.shop import TITLES, folds

RICH = {
    "recall": {"pool": SourceRecall(recall=0.9, hit_rate=0.8, candidates=5)},
    "importance": {"<b>price</b>": 0.75, "age": 0.25},
    "demand": [
        Demand(item=item, forecast=0.0, actual=0.5, new=item == "new")
        for item in ("old", "b", "new")
    ],
}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, text):
        self.texts.append(text.strip())


@pytest.fixture
def report(cli):
    def write(*arguments):
        result = cli("report", *arguments)
        assert result.status == 0, result.err
        return Page(Path(result.out.strip()).read_text(encoding="utf-8"))

    return write


@pytest.fixture
def chromium(tmp_path):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")
    return [
        program,
        *["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"],
        *["--disable-background-networking", "--disable-component-update", "--no-proxy-server"],
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path / 'profile'}",
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]


def test_a_browser_shows_every_title_as_text_and_needs_nothing_else(shop, report, chromium):
    shop.run()
    shop.run(track=RICH, note="<script>alert(1)</script>")
    report()
    command = [*chromium, "--dump-dom", (shop.out / "report.html").as_uri()]
    page = Page(subprocess.check_output(command, encoding="utf-8", timeout=120))
    assert {TITLES["old"], TITLES["a"], TITLES["c"], "<script>alert(1)</script>"} <= {*page.texts}
    assert {"<b>price</b>", TITLES["b"]} <= {*page.texts}
    assert not {"script", "img", "b", "link"} & {*page.tags}
    assert page.tags.count("svg") == page.tags.count("figure") == 6
    assert all(link.startswith("#") for link in page.links)


def test_control_characters_in_users_text_stay_out_of_the_page(shop):
    marks = "\x1b[2J\x07\x9b\u202e\u2067\u200f"
    items = shop.data / "items.csv"
    items.write_text(items.read_text("utf-8").replace(TITLES["c"], f"Tea{marks}pot"), "utf-8")
    track = {"importance": {f"age{marks}": 1.0}, "meanings": {f"age{marks}": marks}}
    run = shop.run(track=track, note=f"my{marks}note", competition=marks, settings={marks: marks})
    page = render_report(run)
    assert {"Tea [2J pot", "my [2J note"} <= {" ".join(text.split()) for text in Page(page).texts}
    assert {letter for letter in page if not letter.isprintable()} == {"\n"}


def test_shows_the_facts_and_segments_of_the_data(shop, report):
    shop.run("a c d", "c new d")
    texts = [text for text in report().texts if text]
    after = dict(pairwise(texts))
    assert (after["Users with a history"], after["Items"], after["Events"]) == ("40", "7", "120")
    assert after["New items"] == "50% of validation events"
    assert after["Test"] == "2024-08-01 to 2024-08-31"
    assert {"new items", "history of 1", "1.0000 · 20", "0.5000 · 20"} <= {*texts}


def test_a_searched_blend_is_labelled_tuned(shop, cli, report):
    cli("blend", *(shop.run(track={"validation_users": 40}).id for _ in range(2)))
    assert {"tuned", "blend (tuned)", "this run (tuned)"} <= {*report().texts}


def test_a_run_without_validation_shows_its_submission_and_no_score(shop, report):
    shop.run(score=None, test="c e")
    page = report()
    assert {"no validation labels", TITLES["c"], TITLES["e"]} <= {*page.texts}
    assert "svg" not in page.tags


def test_a_run_scored_on_other_labels_than_todays_shows_its_submission_and_no_hits(shop, report):
    shop.run("a", "a", score=0.9, test="c e", track={"labels": "others"})
    texts = {*report().texts}
    assert {"0.9000", TITLES["c"], TITLES["e"]} <= texts
    assert not {"True items", "Scores by segment"} & texts


def test_a_run_without_its_data_shows_its_record_and_leaderboard_score(report, tmp_path):
    page = report(
        "--out", Path(__file__).parents[2] / "store" / "format-1", "--html", tmp_path / "old.html"
    )
    assert {"Leaderboard against local score", "blend · Kaggle 0.6250", "0.7500"} <= {*page.texts}
    assert "Sample recommendations" not in page.texts


def test_never_overwrites_a_file_of_another_kind(shop, cli):
    assert cli("report", "--html", shop.run().path / "run.json").status == 2


def test_names_the_tracks_own_metric(shop, report):
    shop.write(metric="recall").run("a c d", "c new d", score=1.0)
    texts = report().texts
    assert "MAP" not in " ".join(texts)
    assert "recall@3" in texts
    assert texts.count("1.0000 · 20") == 4


def test_a_backtest_shows_its_folds_with_their_mean_and_spread(shop, report):
    shop.run(kind="backtest", track={"folds": folds(July=0.75, June=0.5, May=0.25)})
    assert {"May", "0.2500 · 40", "0.5000 ± 0.2500 over 3 folds"} <= {*report().texts}


def test_a_run_that_leaks_is_flagged(shop, report):
    shop.run(track={"leaks": ["my count"]})
    assert "Leakage: 'my count'" in " ".join(report().texts)


def test_a_run_made_from_dataframes_uses_the_competition_given(shop):
    page = render_report(shop.run(data=None), competition=load_competition(shop.data))
    assert "Sample recommendations" in Page(page).texts
