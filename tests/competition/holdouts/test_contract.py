"""What every holdout promises."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from shortlist.competition.errors import InputError
from shortlist.competition.fold import Fold
from shortlist.competition.holdouts.given_splits import GivenSplits
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.holdouts.registry import HOLDOUTS as BUILT_IN
from shortlist.competition.holdouts.time_windows import TimeWindows
from shortlist.competition.labels import labelled_fold
from shortlist.competition.load import load_competition
from shortlist.competition.task import Task
from tests.pipeline.contests import RULES, log_for, with_other_labels, write_contest
from tests.tiers import slow_but


@pytest.fixture(scope="module", params=slow_but(RULES, "windows", "last", "random", "session"))
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def data(kind, tmp_path_factory):
    return write_contest(tmp_path_factory.mktemp(kind) / "data", kind)


@pytest.fixture(scope="module")
def holdout(data):
    return load_competition(data).holdout()


def named(events, users, items):
    """Each event as its user, its item and its line in the log, which validation files lack."""
    lines = np.nan_to_num(events.numbers["line"], nan=-1)
    return set(zip(users[events.user], items[events.item], lines.tolist(), strict=True))


def known(history):
    return named(history.events, history.users.ids, history.items.ids)


def hidden(fold):
    return named(fold.hidden, fold.user_ids, fold.item_ids)


def content(cut):
    return labelled_fold(cut, Task(depth=1, repeats=True)).fingerprint


def first_folds(holdout):
    folds = list(islice(holdout.cuts(), 3))
    assert len(folds) == 3
    return folds


@pytest.mark.slow
def test_the_suite_covers_every_built_in_holdout(tmp_path):
    loaded = (load_competition(write_contest(tmp_path / kind, kind)) for kind in RULES)
    assert {type(competition.holdout()) for competition in loaded} == {
        *BUILT_IN.values(),
        TimeWindows,
        GivenSplits,
    }


def test_each_fold_is_cut_from_the_history_of_the_one_before(holdout):
    later = known(holdout.history)
    for number, fold in enumerate(first_folds(holdout)):
        earlier, labels = known(fold.history), hidden(fold)
        assert min(len(earlier), len(labels)) > 0
        assert earlier.isdisjoint(labels)
        assert earlier | labels <= later
        # Parts are all cut from one history, as in cross-validation.
        later = later if holdout.is_out_of_fold or (number and holdout.is_k_fold) else earlier


@pytest.mark.parametrize("number", [0, 1, 2])
def test_the_training_cuts_a_fold_hold_none_of_its_labels(holdout, number):
    own = known(holdout.nth_cut(number).history)
    for fold in islice(holdout.training_cuts(number), 3):
        assert known(fold.history) | hidden(fold) <= own


@pytest.mark.parametrize("parted", ["rows", "one"])
@pytest.mark.parametrize("limit", [None, "FEW_REQUESTS", "FEW_ROWS", "FEW_CELLS"])
def test_each_part_learns_from_the_others_and_from_fold_0_only_in_small_data(
    parted, limit, tmp_path, monkeypatch
):
    if limit:
        monkeypatch.setattr(f"shortlist.competition.holdouts.holdout.{limit}", -1)
    holdout = load_competition(write_contest(tmp_path / "data", parted)).holdout()
    parts = {number: hidden(holdout.nth_cut(number)) for number in range(bool(limit), 5)}
    assert known(holdout.nth_cut(1).history).isdisjoint(hidden(holdout.nth_cut(0))) == bool(limit)
    for number in parts:
        others = [labels for other, labels in parts.items() if other != number]
        behind = [*holdout.training_cuts(number)]
        assert [*map(hidden, behind)] == others
        assert all(known(fold.history).isdisjoint(parts[number]) for fold in behind)


def test_a_model_may_start_only_from_histories_that_lie_within_its_own(holdout):
    histories = [holdout.history, *(fold.history for fold in first_folds(holdout))]
    oldest = int(not holdout.is_out_of_fold) if holdout.is_k_fold else holdout.max_folds
    for number, history in enumerate(histories):
        older = holdout.histories_before(history)
        assert len(older) == len([*islice(holdout.cuts(number), max(oldest + 1 - number, 0))])
        assert all(known(earlier) < known(history) for earlier in older)
    assert holdout.histories_before(replace(history, events=history.events.take(slice(9)))) == []


def test_no_hidden_event_comes_before_a_known_one_of_its_user(kind, holdout):
    for fold in first_folds(holdout):
        latest = {user: line for user, _, line in sorted(known(fold.history), key=lambda e: e[2])}
        in_order = all(line > latest.get(user, -2) for user, _, line in hidden(fold) if line >= 0)
        if holdout.history.ordered or kind == "rows":  # where each user has one row
            assert in_order
        elif min(line for *_, line in hidden(fold)) >= 0:
            assert not in_order


def test_a_folds_history_holds_no_id_that_only_its_labels_have(kind, tmp_path):
    log = log_for(kind)
    log = log.assign(item=log.item.where(log.line % 3 > 0, "rare" + log.line.astype(str)))
    holdout = load_competition(write_contest(tmp_path / "data", kind, log)).holdout()
    for fold in first_folds(holdout):
        users, items, _ = map(set, zip(*known(fold.history), strict=True))
        assert {item for _, item, _ in hidden(fold)} - items
        assert fold.history.users.ids.tolist() == [*sorted(users), ""]
        assert fold.history.items.ids.tolist() == sorted(items)


def test_folds_have_names_of_their_own_and_the_tests_kind_of_clock(holdout):
    folds = first_folds(holdout)
    assert len({holdout.test_name, *(fold.name for fold in folds)}) == 4
    assert {type(fold.history.clock) for fold in folds} == {type(holdout.history.clock)}


def test_the_chain_of_folds_ends(kind, tmp_path):
    data = write_contest(tmp_path / "data", kind, log_for(kind, users=20, events=300))
    holdout = load_competition(data).holdout()
    count = len(list(islice(holdout.cuts(), 300)))
    assert 0 < count < 300
    assert holdout.nth_cut(count) is holdout.nth_cut(count + 5) is None


def test_the_order_of_the_rows_changes_no_fold(kind, holdout, tmp_path):
    data = write_contest(tmp_path / "other", kind, log_for(kind).sample(frac=1, random_state=0))
    shuffled = load_competition(data).holdout()
    assert shuffled.history.fingerprint == holdout.history.fingerprint
    assert [*map(content, first_folds(shuffled))] == [*map(content, first_folds(holdout))]


def test_other_validation_labels_change_no_history_and_no_training_fold(
    kind, data, holdout, tmp_path
):
    log = with_other_labels(kind, log_for(kind), data)
    other = load_competition(write_contest(tmp_path / "other", kind, log)).holdout()
    assert hidden(other.nth_cut(0)) != hidden(holdout.nth_cut(0))
    assert other.nth_cut(0).history.fingerprint == holdout.nth_cut(0).history.fingerprint
    assert content(next(other.training_cuts(0))) == content(next(holdout.training_cuts(0)))


@pytest.mark.parametrize("number", [0, 1])
def test_the_truth_is_what_the_fold_hides(kind, data, holdout, number):
    competition = load_competition(data)
    validation = competition.folds(competition.track("next")).validation(number)
    truth, fold = validation.unweighted.to_dict(), holdout.nth_cut(number)
    pairs = {(user, item) for user, items in truth.items() for item in items}
    assert pairs == {event[:2] for event in hidden(fold)}
    scored = validation.truth.to_dict()
    assert scored == {user: truth[user] for user in scored} != {}
    # As in the sample, either all have a history or, for labelled rows, none.
    seen = {user for user, *_ in known(fold.history)}
    assert {user in seen for user in scored} == {kind != "rows"}


@pytest.mark.parametrize("number", [None, 0, 1])
def test_a_fold_to_predict_has_its_requests_and_no_label(data, number):
    competition = load_competition(data)
    folds = competition.folds(track := competition.track("next"))
    fold = folds.to_predict(number)
    assert {*fold.ids} == {*(track.rows if number is None else folds.truth(number).users)}
    assert fold.labels.nnz == 0
    assert fold.item_ids.equals(fold.history.items.ids)
    assert fold.requests.users.tolist() == fold.history.user_rows(fold.user_ids).tolist()


def test_a_training_folds_labels_are_among_the_events_that_its_cut_hid(data):
    competition = load_competition(data)
    folds = competition.folds(competition.track("next"))
    for fold in islice(folds.training_folds(None), 2):
        rows, items = fold.labels.nonzero()
        pairs = {*zip(fold.user_ids[rows], fold.item_ids[items], strict=True)}
        assert set() < pairs <= {event[:2] for event in hidden(folds.holdout.nth_cut(fold.number))}


def test_a_new_holdout_is_one_class_and_one_line_in_the_registry(monkeypatch, tmp_path):
    class LastItem(Holdout):
        def cut(self, history, number):
            return Fold.hiding(
                "one item", history, history.events.item == history.events.item.max()
            )

    data = write_contest(tmp_path / "data", "last")
    rules = data / "competition.toml"
    rules.write_text(rules.read_text().replace('"last"', '"last-item"'))
    with pytest.raises(InputError, match="take: there is no 'last-item'"):
        load_competition(data)
    monkeypatch.setitem(BUILT_IN, "last-item", LastItem)
    competition = load_competition(data)
    truth = competition.folds(competition.track("next")).truth().to_dict()
    assert {item for items in truth.values() for item in items} == {log_for("last").item.max()}
