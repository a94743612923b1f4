"""Shortlist beside RecTools on Hahow's seen course track: time, peak memory and MAP.

python -m benchmarks.peer --data DIR

RecTools pins older libraries than ours, so uv builds it an environment in .venv-rectools.
"""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import pandas as pd
import typer

from benchmarks.measure import ROOT, Cost, measure, measure_shortlist
from benchmarks.script import run_script
from shortlist.cli.terminal import print_table
from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.load import load_competition
from shortlist.competition.track import Track
from shortlist.outputs.registry import output_of
from shortlist.submissions.read import read_predictions

TRACK = "seen-course"
ONE_TRACK = f"track {TRACK} --validate-only"  # At quick effort, the nearest to RecTools' own work.
RUNS = [ONE_TRACK, f"{ONE_TRACK} --effort quick", "track all", "track all --effort quick"]
ENVIRONMENT = ROOT / ".venv-rectools"
REQUIREMENTS = ["rectools==0.19.0", "lightgbm>=4.6,<5", "scikit-learn>=1.5,<2"]


def rectools_python() -> Path:
    if shutil.which("uv") is None:
        raise InputError("uv builds RecTools' environment, but isn't installed: pip install uv")
    python = ENVIRONMENT / "bin" / "python"
    if not python.exists():
        subprocess.run(["uv", "venv", "--quiet", "--python", "3.11", ENVIRONMENT], check=True)
    install = ["uv", "pip", "install", "--quiet", "--compile-bytecode", *REQUIREMENTS]
    subprocess.run([*install, "--python", python], check=True)
    return python


def run_rectools(
    competition: Competition, track: Track, users: pd.Index, out: Path
) -> tuple[Cost, Path]:
    """RecTools needs dates, so it is given our estimates, at no cost to its time."""
    history = competition.holdout().history_before("validation")
    events_file, users_file, lists = (out / f"{name}.csv" for name in ("events", "users", "lists"))
    events = {
        "user_id": history.users.ids[history.events.user],
        "item_id": history.items.ids[history.events.item],
        "datetime": pd.to_datetime(history.events.time, unit="D").floor("s"),
    }
    pd.DataFrame(events).to_csv(events_file, index=False)
    pd.DataFrame({"user_id": users}).to_csv(users_file, index=False)
    recipe = Path(__file__).with_name("rectools_recipe.py")
    days, k = f"{history.window.days:.0f}", str(track.metric.k)
    return measure(rectools_python(), recipe, events_file, users_file, lists, days, k), lists


def run_shortlist(arguments: str, data: Path, out: Path) -> tuple[Cost, Path]:
    cost = measure_shortlist(*arguments.split(), "--data", data, "--out", out)
    (lists,) = out.glob(f"runs/*/validation/{TRACK}.csv")
    return cost, lists


def main(data: Annotated[Path, typer.Option(help="A folder in Hahow's layout.")]) -> None:
    """Run RecTools, then Shortlist four ways with empty caches. Our scorer scores all."""
    competition = load_competition(data)
    track = competition.track(TRACK)
    if (truth := track.validation) is None:
        raise InputError(f"{data}: there is nothing to score without {track.spec.validation}.")

    with TemporaryDirectory() as scratch:
        runs = {"RecTools 0.19.0": run_rectools(competition, track, truth.users, Path(scratch))}
        for number, arguments in enumerate(RUNS):
            runs[arguments] = run_shortlist(arguments, data, Path(scratch, str(number)))
        peer, _ = runs["RecTools 0.19.0"]
        rows = [
            (
                name,
                output_of(track).score(read_predictions(lists), truth).value,
                *cost.cells(),
                f"{cost.seconds / peer.seconds:.2f}",
                f"{cost.gigabytes / peer.gigabytes:.2f}",
            )
            for name, (cost, lists) in runs.items()
        ]
    print_table(["run", f"{TRACK} MAP", "seconds", "peak GB", "time ratio", "memory ratio"], rows)


if __name__ == "__main__":
    run_script(main)
