"""What every kind of output must do. A new one needs a small contest in CONTESTS."""

import pickle
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

from shortlist.competition.load import load_competition
from shortlist.competition.metrics.metric import PAIRS, SETS, TOP_K
from shortlist.competition.metrics.registry import METRICS
from shortlist.ensembles.ensemble import BASELINE, RANKER
from shortlist.execution.cache import Cache
from shortlist.outputs.check import check_submission
from shortlist.outputs.file_blend import MemberFile
from shortlist.outputs.registry import OUTPUTS, output_of, trained_for
from shortlist.pipeline.fit import fit
from shortlist.pipeline.job import Job
from shortlist.pipeline.predict import item_ids, predict
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings_layers import parse_settings
from shortlist.submissions.read import read_predictions
from shortlist.submissions.slots import ListRules
from tests.contests import expedia, zimnat

CONTESTS = {
    TOP_K: expedia,
    SETS: lambda: expedia().with_rules("k = 3", "k = 3\nmetric = 'f1'"),
    PAIRS: zimnat,
}


@dataclass
class Game:
    """An output, and a recipe that is fitted for the validation fold of its contest."""

    job: Any
    track: Any

    def __post_init__(self):
        self.competition, self.output = self.job.competition, output_of(self.track)
        validation = self.competition.folds(self.track).validation(0)
        fold = self.competition.folds(self.track).to_predict(0)
        audience = max(["seen", "unseen"], key=lambda one: len(fold.rows_of(one)))
        self.fold, self.validation = fold.take(fold.rows_of(audience)), validation
        self.truth = validation.truth.reindex(self.fold.ids)
        self.fitted = fit(self.job, fold, audience, [self.track])
        self.rules = ListRules(self.competition, self.track, "validation")
        self.ids = item_ids(self.competition, fold.history, self.track)
        self.everyone = np.arange(len(self.fold))

    def members(self, rows):
        ranked = self.fitted.recommender.rank(self.fold.requests.take(rows))
        return self.output.members(ranked, self.fitted.levels[self.track.name])

    def predictions(self, model=RANKER, blocks=None):
        answers = [
            (rows, self.output.blend(self.members(rows), {model: 1.0}))
            for rows in blocks or [self.everyone]
        ]
        return self.output.gather(answers, self.fold, self.ids)

    def score(self, predictions):
        return self.output.metric.gain(self.output.score(predictions, self.truth).value)

    def file_blend(self, *members):
        files = [MemberFile("a file", lambda own=own: self.as_file(own)) for own in members]
        return self.output.file_blend(files, self.rules, self.fold.ids)

    def as_file(self, predictions):
        self.output.write(
            path := self.job.cache.folder.parent / "main.csv", self.track, predictions, "validation"
        )
        return read_predictions(path, self.competition, self.track)


@pytest.fixture(scope="module", params=OUTPUTS)
def game(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("output")
    competition = load_competition(CONTESTS[request.param]().write(folder / "data"))
    recipe = Recipe(parse_settings({}, competition=competition, effort="quick"))
    game = Game(Job(competition, recipe, Cache(folder / "cache")), competition.track("main"))
    assert type(game.output) is OUTPUTS[request.param]
    return game


def assert_same(first, second):
    assert first.to_dict() == second.to_dict()
    if first.scores is not None:
        assert first.scores == pytest.approx(second.scores)


def test_every_metric_names_an_output_and_every_output_has_a_metric():
    assert {metric.output for metric in METRICS.values()} == OUTPUTS.keys()


def test_training_gives_the_probabilities_that_it_asks_for(game):
    assert trained_for(game.fold.task) is type(game.output)
    if game.output.calibrated:
        found = game.fitted.recommender.rank(game.fold.requests).calibrated()
        assert ((found.probabilities > 0) & (found.probabilities < 1)).all()


def test_every_request_gets_an_answer_with_no_repeat_and_no_broken_rule(game):
    predictions = game.predictions()
    assert predictions.users.equals(game.fold.ids)
    assert (predictions.lengths > 0).all()
    assert not predictions.repeated.any()
    assert not game.rules.not_offered(predictions).any()


def test_blocks_of_any_size_and_order_give_the_same_predictions(game):
    shuffled = np.random.default_rng(0).permutation(game.everyone)
    assert_same(game.predictions(blocks=np.split(shuffled, [1, 20])), game.predictions())


def test_a_member_with_all_the_weight_gives_its_own_answer(game):
    alone = game.output.each_alone(game.members(game.everyone))[RANKER]
    gathered = game.output.gather([(game.everyone, alone)], game.fold, game.ids)
    assert_same(gathered, game.predictions())


def test_the_ranker_beats_the_baseline_where_a_rule_decides_the_truth(game):
    baseline = game.output.each_alone(game.members(game.everyone))[BASELINE]
    popular = game.output.gather([(game.everyone, baseline)], game.fold, game.ids)
    assert game.score(game.predictions()) > game.score(popular)


def test_a_score_is_the_mean_over_requests(game):
    score = game.output.score(game.predictions(), game.truth)
    assert score.users.equals(game.fold.ids)
    assert score.per_user.mean() == pytest.approx(score.value)


def test_it_and_its_members_can_be_sent_to_a_worker_or_cached(game):
    output, members = pickle.loads(pickle.dumps((game.output, game.members(game.everyone))))
    answer = output.blend(members, {RANKER: 1.0})
    assert_same(output.gather([(game.everyone, answer)], game.fold, game.ids), game.predictions())


def test_the_kept_scores_descend_and_cover_the_answer(game):
    members, weights, n = game.members(game.everyone), {RANKER: 1.0}, game.output.kept_depth()
    kept = game.output.kept_scores(members, weights, game.output.blend(members, weights), n)
    assert (kept is None) == (n == 0)
    if n:
        assert not (np.diff(kept.scores, axis=1) > 0).any()
        for items, listed in zip(kept.items, game.predictions().to_dict().values(), strict=True):
            assert {*listed} <= {*game.ids[items[items >= 0]]}


def test_a_written_file_is_read_back_with_the_same_score(game):
    predictions = game.predictions()
    read = game.output.as_submitted("a file", game.as_file(predictions), game.rules)
    assert game.score(read) == pytest.approx(game.score(predictions))


def test_a_submission_passes_the_check_and_fails_it_without_its_last_line(game, tmp_path):
    test, path = game.competition.folds(game.track).to_predict(None), tmp_path / "main.csv"
    predictions = predict(game.job, {"main": test}).lists["main"]
    game.output.write(path, game.track, predictions, "test")
    assert check_submission(path, game.competition, game.track).errors == []
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    assert "missing" in check_submission(path, game.competition, game.track).errors[0]


def test_a_blend_of_files_with_all_the_weight_on_one_scores_as_that_one(game):
    good, bad = game.predictions(), game.predictions(BASELINE)
    blend = game.file_blend(good, bad)
    for own, alone, weights in zip([good, bad], blend.alone(), np.eye(2).tolist(), strict=True):
        blended = blend.blended([(game.everyone, weights)])
        assert game.score(blended) == pytest.approx(game.score(own))
        assert game.score(alone) == pytest.approx(game.score(own))


def test_the_search_for_a_blend_of_files_favours_the_better_one(game):
    blend = game.file_blend(game.predictions(BASELINE), game.predictions())
    bad, good = blend.best_weights(game.everyone, game.truth)
    assert good > bad
    assert good + bad == pytest.approx(1)


def test_a_file_is_more_like_itself_than_like_another(game):
    own = game.predictions()
    same, other = game.file_blend(own, own, game.predictions(BASELINE)).similarity()[0, 1:]
    assert other < same == pytest.approx(1)
