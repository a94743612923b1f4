import json


def test_lists_the_best_first_and_the_unscored_last(shop, cli):
    middle, unscored, best, worst = (shop.run(score=score) for score in (0.5, None, 0.7, 0.2))
    rows = json.loads(cli("runs", "--json").out)
    assert [row["id"] for row in rows] == [best.id, middle.id, worst.id, unscored.id]
    assert [row["map"] for row in rows] == [0.7, 0.5, 0.2, None]


def test_runs_on_other_data_get_a_table_of_their_own(shop, cli):
    low = shop.run(score=0.2)
    other = shop.run(score=0.5, fingerprint="f" * 32)
    high = shop.run(score=0.7)
    first, second = cli("runs").out.strip().split("\n\n")
    assert "data ffffffff" in first
    assert [run.id in first for run in (other, low, high)] == [True, False, False]
    assert second.index(high.id) < second.index(low.id)


def test_shows_the_settings_that_set_a_run_apart(shop, cli):
    shop.run(score=0.2)
    shop.run(score=0.3, seed=5)
    shop.run(score=0.4, settings={"als": {"factors": 64}})
    rows = json.loads(cli("runs", "--json").out)
    assert [row["changes"] for row in rows] == [["als.factors=64"], ["seed=5"], []]


def test_a_later_note_replaces_the_first_and_leaves_the_record_alone(shop, cli):
    run = shop.run(note="first thought")
    record = (run.path / "run.json").read_bytes()
    assert "first thought" in cli("runs").out
    assert cli("runs", "latest", "--note", "[bold]最好[/bold]").status == 0
    assert "[bold]最好[/bold]" in cli("runs").out
    assert "first thought" not in cli("runs").out
    assert (run.path / "run.json").read_bytes() == record


def test_a_note_needs_a_run_and_a_track_must_exist(shop, cli):
    shop.run()
    assert cli("runs", "--note", "which?").status == 2
    assert "Did you mean 'next'?" in cli("runs", "--track", "nxt").err


def test_an_empty_history_is_no_error(shop, cli):
    assert (cli("runs").status, json.loads(cli("runs", "--json").out)) == (0, [])


def test_a_damaged_upload_does_not_hide_its_run(shop, cli):
    run = shop.run()
    (run.path / "uploads").mkdir()
    (run.path / "uploads" / "1.json").write_text("{")
    result = cli("runs")
    assert run.id in result.out
    assert "1.json" in result.err
