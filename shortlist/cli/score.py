import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from shortlist.cli.arguments import CompetitionFile, Encoding, Json
from shortlist.cli.run_arguments import DataTrack, MetricName, choose_track
from shortlist.cli.terminal import print_json
from shortlist.competition.errors import InputError

if TYPE_CHECKING:
    from shortlist.competition.lists import IdLists
    from shortlist.competition.metrics.metric import Metric
    from shortlist.competition.metrics.scoring import Score

logger = logging.getLogger("shortlist")


def score(
    prediction: Annotated[Path, Option(help="Users and their lists, or user,item,score rows.")],
    truth: Annotated[
        Path | None, Option(help="Users and their true ids, if not the track's validation labels.")
    ] = None,
    metric: MetricName = None,
    k: Annotated[
        int | None, Option("-k", "--k", help="How many ids count: the track's k, or else 50.")
    ] = None,
    data: Annotated[
        Path | None, Option(help="A competition, whose track gives the metric and k.")
    ] = None,
    track: DataTrack = None,
    competition: CompetitionFile = None,
    column: Annotated[
        str | None, Option("--col", help="The column of ids, where a file has several.")
    ] = None,
    skip_empty: Annotated[
        bool, Option("--skip-empty", help="Leave out users whose truth is empty.")
    ] = False,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Score a prediction file against the truth, by MAP@50 unless told otherwise."""
    from shortlist.competition.load import load_competition
    from shortlist.competition.metrics.registry import choose_metric
    from shortlist.competition.metrics.scoring import score_lists
    from shortlist.runs.vetting import read_validation, required_truth

    if data is None:
        if truth is None or track or competition:
            raise InputError("give --truth, or --data for a track's metric and validation labels.")
        chosen = choose_metric(metric, k)
        predicted, true = _read_files(prediction, truth, column, encoding)
    else:
        loaded = load_competition(data, competition, encoding)
        own = choose_track(loaded, track)
        chosen = choose_metric(metric, k, own.metric)
        skip_empty = skip_empty or bool(own.spec.skip_empty)
        if truth is not None:
            predicted, true = _read_files(prediction, truth, column, encoding)
        elif column is None:
            true = required_truth(loaded, own)
            # One encoding for all files is the data's, as a run's own files are UTF-8.
            by_file = ",".join(entry for entry in (encoding or "").split(",") if "=" in entry)
            predicted = read_validation(prediction, loaded, own, true.users, by_file)
        else:
            raise InputError("--col goes with --truth. Keep one column of ids in the prediction.")

    if chosen.any_length and predicted.scores is not None:
        logger.warning(
            "every row of %s counts as listed, whatever its score. "
            "`submit` cuts each list at its best length",
            prediction,
        )
    result = score_lists(predicted, true, chosen, skip_empty)
    _warn_of_users(result, chosen, skip_empty)
    if as_json:
        named = {"metric": chosen.name, "value": result.value, chosen.name: result.value}
        users = {"missing": result.missing, "extra": result.extra, "empty": result.empty}
        print_json({**named, "k": chosen.k, "users": len(result.users), **users})
    else:
        print(f"{chosen} over {len(result.users):,} users\n{result.value:.10f}")


def _read_files(
    prediction: Path, truth: Path, column: str | None, encoding: str | None
) -> tuple["IdLists", "IdLists"]:
    from shortlist.submissions.read import looks_like_placeholders, read_pair, warn_if_unrelated

    predicted, true = read_pair(prediction, truth, column, encoding)
    if looks_like_placeholders(true):
        logger.warning("%s: every user has the same list, so these look like placeholders", truth)
    warn_if_unrelated(prediction, predicted, truth, true)
    return predicted, true


def _warn_of_users(result: "Score", metric: "Metric", skip_empty: bool) -> None:
    empty_users = "count as 0" if metric.counts_empty and not skip_empty else "are skipped"
    counts = {
        "of the truth's users are missing from the prediction, and count as 0": result.missing,
        "predicted users aren't in the truth, and are ignored": result.extra,
        f"users have an empty truth, and {empty_users}": result.empty,
    }
    for words, count in counts.items():
        if count:
            logger.warning("%s %s", f"{count:,}", words)
