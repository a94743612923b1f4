import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from shortlist.commands.arguments import Encoding, Json
from shortlist.terminal import print_json


def score(
    prediction: Annotated[Path, Option(help="A file of users and their predicted ids.")],
    truth: Annotated[Path, Option(help="A file of users and their true ids.")],
    column: Annotated[
        str | None, Option("--col", help="The column of ids, where a file has several.")
    ] = None,
    k: Annotated[int, Option("-k", "--k", help="How many ids of each list count.")] = 50,
    skip_empty: Annotated[
        bool, Option("--skip-empty", help="Leave out users whose truth is empty.")
    ] = False,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """MAP@k of a prediction file, joined with the truth by user id."""
    from shortlist.competition.metrics.average_precision import AveragePrecision
    from shortlist.competition.metrics.scoring import score_lists
    from shortlist.submissions.read import looks_like_placeholders, read_pair, warn_if_unrelated

    metric = AveragePrecision(k)
    predicted, true = read_pair(prediction, truth, column, encoding)
    result = score_lists(predicted, true, metric, skip_empty)
    log = logging.getLogger("shortlist")
    if looks_like_placeholders(true):
        log.warning("%s: every user has the same list, so these look like placeholders", truth)
    warn_if_unrelated(prediction, predicted, truth, true)
    counts = {
        "of the truth's users are missing from the prediction, and count as 0": result.missing,
        "predicted users aren't in the truth, and are ignored": result.extra,
        f"users have an empty truth, and {'are skipped' if skip_empty else 'count as 0'}": (
            result.empty
        ),
    }
    for words, count in counts.items():
        if count:
            log.warning("%s %s", f"{count:,}", words)
    if as_json:
        users = {"missing": result.missing, "extra": result.extra, "empty": result.empty}
        print_json({"map": result.value, "k": k, "users": len(result.users), **users})
    else:
        print(f"MAP@{k} over {len(result.users):,} users\n{result.value:.10f}")
