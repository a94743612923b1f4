"""`explain`: one user's profile, history and list, with the reasons for each item."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from shortlist.cli.arguments import DEFAULT_OUT, CompetitionFile, Encoding, Json, Out
from shortlist.cli.run_arguments import RunData
from shortlist.cli.terminal import print_json, print_table

if TYPE_CHECKING:
    from shortlist.runs.explanation import Explanation

HISTORY_SHOWN = 15


def explain(
    user: Annotated[str, Argument(help="A user's id.")],
    run: Annotated[
        str | None, Option(help="Whose settings; the latest `track` run's by default.")
    ] = None,
    data: RunData = None,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    track: Annotated[str | None, Option(help="By default, the first that lists the user.")] = None,
    split: Annotated[Literal["validation", "test"] | None, Option(help="Which pass.")] = None,
    n: Annotated[int, Option("-n", min=1, help="How many items to explain.")] = 10,
    as_json: Json = False,
) -> None:
    """Show a user's history and top items, with the sources and features behind each."""
    from shortlist.pipeline.track import choose_tracks
    from shortlist.runs.explanation import explain_user, place_of
    from shortlist.runs.replay import stages_for

    stages = stages_for(run, data, competition, out, encoding)
    tracks = choose_tracks(stages.competition, [track or "all"])
    found = explain_user(stages, user, *place_of(stages.competition, user, tracks, split), n)
    if as_json:
        print_json(asdict(found))
    else:
        _print(found)


def _print(found: "Explanation") -> None:
    profile = (
        (name, ", ".join(value) if isinstance(value, list) else f"{value:g}")
        for name, value in found.profile.items()
    )
    print_table(["field", "value"], [("user", found.user), *profile], "Profile")

    shown = found.history[:HISTORY_SHOWN]
    day = "estimated day" if found.dates_estimated else "day"
    title = f"\nHistory: {len(shown)} of {len(found.history):,} events, the latest first"
    if shown:
        columns: dict[str, list[str | int | None]] = {
            day: [bought.day for bought in shown],
            "steps ago": [None if bought.day else bought.steps_ago for bought in shown],
            "kind": [bought.kind for bought in shown],
            "title": [bought.title for bought in shown],
        }
        columns = {name: cells for name, cells in columns.items() if set(cells) != {None}}
        print_table([*columns], zip(*columns.values(), strict=True), title)
    else:
        print("\nHistory: none")

    rows = (
        (
            place,
            one.title,
            one.demand,
            one.probability,
            ", ".join(f"{source} #{rank}" for source, rank in one.sources.items()),
            ", ".join(f"{reason} {size:+.2f}" for reason, size in (one.reasons or {}).items()),
        )
        for place, one in enumerate(found.suggestions, 1)
    )
    header = ["#", "title", "demand", "probability", "proposed by", "moved most by"]
    print_table(header, rows, f"\nTop of {found.track} for {found.window}")
    if found.meanings:
        print()
        print_table(["feature", "what it is"], found.meanings.items())
