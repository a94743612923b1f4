"""The time and memory of every command, from the shell and from Python.

python -m benchmarks.commands DATA
python -m benchmarks.commands DATA --input ta-feng --input wide --only explain --only report

DATA is as for `benchmarks.suite`. An input is one of its data sets, `demo` or `wide`. A cold run
has an empty cache and must compile its loops. Every other command follows one, with its cache.
From the shell, a command's time includes starting Python. From Python it is the call alone, in one
session with the data loaded, as in a notebook.
"""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

import shortlist as sl
from benchmarks.measure import ROOT, Cost, measure
from benchmarks.script import run_script
from benchmarks.simulators.wide import write_wide
from benchmarks.suite import find_data
from shortlist.api.starting import demo_data
from shortlist.cli.terminal import print_table
from shortlist.competition.errors import InputError, suggest

MANY_RUNS = 300
NOT_TIMED = {"fetch", "upload"}  # They wait for Kaggle. `check` is the rest of an upload's work.
COLD, COLD_VALIDATION, PANDAS = "track, cold", "validate, cold", "import pandas"
FEATURES = """
def counts(keys, share):
    def count(history):
        return history.tail(int(share * len(history))).groupby(keys).size()

    return count


kinds = [(keys, share) for share in (1, 0.5, 0.2, 0.1, 0.05) for keys in {keys!r}]
features = {{f"count{{n}}": counts(*kind) for n, kind in enumerate(kinds[:{number}])}}
"""


class Tier(IntEnum):
    """How much is timed on an input. Each tier includes those before it."""

    DATA = 0  # the commands that need no run
    RESULTS = 1  # a cold run, and the commands that read its results
    IDEAS = 2  # a cold validation run, and trying features after it
    ALL = 3  # the commands that train again


INPUTS = {
    "demo": Tier.ALL,  # small, with several tracks and Chinese text
    "online-retail": Tier.IDEAS,
    "amazon-instruments": Tier.DATA,  # ratings and item text, with no track
    "globo": Tier.RESULTS,  # large
    "wide": Tier.RESULTS,  # 8,000 rows and 200 columns
    "event-rec": Tier.RESULTS,  # side tables
    "eedi": Tier.RESULTS,  # text retrieval, from a competition file in Python
}


@dataclass
class Case:
    """One input, and a folder in which to work on it."""

    data: Path
    file: Path | None
    effort: Any
    folder: Path

    @cached_property
    def competition(self) -> sl.Competition:
        return sl.load(self.data, self.file)

    @property
    def track(self) -> str:
        return next(iter(self.competition.tracks))

    @property
    def row(self) -> str:
        return self.competition.track(self.track).rows[0]

    @property
    def item(self) -> str:
        return self.competition.log.item[0]

    @property
    def out(self) -> Path:
        return self.folder / "out"

    @property
    def runs(self) -> list[Path]:
        """The cold run comes first, and that of one model second."""
        return sorted((self.out / "runs").glob("[!.]*"))

    def run(self, number: int = 0) -> sl.Run:
        return sl.open_run(self.runs[number], out=self.out, competition=self.competition)

    def options(self, out: str = "out") -> dict[str, Any]:
        return {"out": self.folder / out, "effort": self.effort}

    def recipe(self, number: int) -> Path:
        """A file with so many features: recent counts by user and item, and by item."""
        naming, path = self.competition.naming, self.folder / f"features{number}.py"
        both = (
            [naming.item]
            if self.competition.spec.events.user is None
            else [naming.user, naming.item]
        )
        path.write_text(FEATURES.format(keys=[both, [naming.item]], number=number), "utf-8")
        return path

    @cached_property
    def many_runs(self) -> Path:
        """A folder with copies of the cold run's record."""
        for number in range(MANY_RUNS):
            (run := self.folder / "many" / "runs" / str(number)).mkdir(parents=True, exist_ok=True)
            shutil.copy(self.runs[0] / "run.json", run)
        return self.folder / "many"

    def __getitem__(self, name: str) -> str:
        """A field of a command line."""
        file = ["--competition", self.file] * bool(self.file)
        fields: dict[str, Callable[[], list[Any]]] = {
            "source": lambda: ["--data", self.data, *file],
            "recipe": lambda: ["--data", self.data, *file, "--effort", self.effort],
            "stored": lambda: ["--out", self.out, *file],
            "first": lambda: [self.runs[0]],
            "second": lambda: [self.runs[1]],
            "submission": lambda: [self.run().predicted(self.track)],
            "validation": lambda: [self.run().validation(self.track)],
            "one": lambda: [self.recipe(1)],
            "ten": lambda: [self.recipe(10)],
        }
        words = fields[name]() if name in fields else [getattr(self, name)]
        return shlex.join(map(str, words))


@dataclass(frozen=True)
class Command:
    shell: str | None  # its arguments, with fields that a Case fills in
    python: Callable[[Case], object] | None
    tier: Tier = Tier.RESULTS
    applies: Callable[[sl.Competition], object] = lambda _: True


def _validate(case: Case, out: str = "ideas", **options: Any) -> object:
    return sl.run(case.competition, validate_only=True, **case.options(out), **options)


TRACK = "track all {recipe} --out {out}"
VALIDATE = "track all {recipe} --out {folder}/ideas --validate-only"
ONE_TRACK = "{recipe} --out {out} --track {track}"
# These leave what the others use, so they run whatever `--only` says.
FIRST = {
    COLD_VALIDATION: Command(VALIDATE, None, Tier.IDEAS),
    COLD: Command(TRACK, None),
    "track, one model": Command(TRACK + " --model popularity", None),
}
COMMANDS = {
    "load": Command(None, lambda c: sl.load(c.data, c.file), Tier.DATA),
    "track, unchanged": Command(TRACK, lambda c: sl.run(c.competition, **c.options())),
    "validate, unchanged": Command(VALIDATE, _validate, Tier.IDEAS),
    "screen, ten features": Command(
        "screen {recipe} --out {folder}/ideas --recipe {ten}",
        lambda c: sl.screen(c.competition, recipe=c.recipe(10), **c.options("ideas")),
        Tier.IDEAS,
    ),
    "validate, one new feature": Command(
        VALIDATE + " --recipe {one}", lambda c: _validate(c, recipe=c.recipe(1)), Tier.IDEAS
    ),
    "runs": Command("runs --out {out}", lambda c: sl.list_runs(c.out)),
    f"runs, {MANY_RUNS}": Command(
        "runs --out {many_runs}", lambda c: sl.list_runs(c.many_runs), Tier.IDEAS
    ),
    "explain": Command(
        "explain {row} --run {first} {stored}", lambda c: sl.explain(c.run(), c.row, out=c.out)
    ),
    "why_not": Command(
        None,
        lambda c: sl.why_not(c.run(), c.row, c.item),
    ),
    "report": Command("report {first} {stored}", lambda c: sl.write_report(c.run())),
    "compare": Command(
        "compare {first} {second} {stored}", lambda c: sl.compare(c.run(), c.run(1))
    ),
    "alike": Command("alike {first} {second} {stored}", lambda c: sl.alike([c.run(), c.run(1)])),
    "blend": Command("blend {first} {second} {stored}", lambda c: sl.blend([c.run(), c.run(1)])),
    "score": Command(
        "score --prediction {validation} {source} --track {track} --out {out}",
        lambda c: sl.score(c.run().validation(c.track), c.competition, track=c.track),
    ),
    "check": Command(
        "check {submission} {source} --track {track} --out {out}",
        lambda c: sl.check(c.run().predicted(c.track), c.competition, c.track),
        applies=lambda data: not data.origin.writer,
    ),
    "submit": Command(
        "submit {submission} {source} --track {track} --out {out}",
        lambda c: sl.submit(c.run().predicted(c.track), c.competition, c.track, out=c.out),
    ),
    "init": Command(
        "init --data {data} --to {folder}/draft.toml",
        lambda c: sl.init(c.data, c.folder / "draft.toml"),
    ),
    "stats": Command("stats {source} --out {out}", lambda c: sl.stats(c.competition), Tier.DATA),
    "similar": Command(
        "similar {item} {source}", lambda c: sl.similar(c.competition, c.item), Tier.DATA
    ),
    "rate": Command(
        "rate {source}", lambda c: sl.rate(c.competition), Tier.DATA, lambda d: d.spec.events.rating
    ),
    "keywords": Command(
        "keywords {source} --out {out}",
        lambda c: sl.keywords(c.competition, out=c.out),
        Tier.DATA,
        lambda data: data.items.text,
    ),
    "table": Command(
        "table " + ONE_TRACK,
        lambda c: sl.training_table(c.competition, c.track, **c.options()).write(
            c.folder / "table"
        ),
        Tier.ALL,
    ),
    "backtest": Command(
        "backtest {track} {recipe} --out {out} --folds 2",
        lambda c: sl.backtest(c.competition, c.track, folds=2, **c.options()),
        Tier.ALL,
    ),
    "ablate, one source": Command(
        "ablate demand --folds 1 " + ONE_TRACK,
        lambda c: sl.ablate(c.competition, c.track, only="demand", folds=1, **c.options()),
        Tier.ALL,
    ),
    "tune, three trials": Command(
        "tune als --trials 3 " + ONE_TRACK,
        lambda c: sl.tune(c.competition, "als", track=c.track, trials=3, **c.options()),
        Tier.ALL,
    ),
    "remake": Command("remake {first} {stored}", lambda c: sl.remake(c.run()), Tier.ALL),
    "demo": Command("demo --out {folder}/demo", None, Tier.ALL),
}
# The ratios that Shortlist aims at: a command, what it is set against, and the most it should take.
TARGETS = [
    ("screen, ten features", COLD_VALIDATION, 0.15),
    ("validate, one new feature", COLD_VALIDATION, 0.4),
    ("validate, unchanged", COLD_VALIDATION, 0.04),
    ("track, unchanged", COLD, 0.04),
    ("explain", COLD, 0.04),
    ("report", COLD, 0.04),
    ("runs", PANDAS, 1.5),
]


def from_the_shell(case: Case, commands: dict[str, Command]) -> dict[str, Cost | None]:
    """None for a command that failed, whose error is on standard error."""
    costs: dict[str, Cost | None] = {}
    for name, command in commands.items():
        if command.shell:
            if name in (COLD, COLD_VALIDATION):
                os.environ["NUMBA_CACHE_DIR"] = str(case.folder / name)
            try:
                arguments = shlex.split(command.shell.format_map(case))
                costs[name] = measure(sys.executable, ROOT / "run.py", *arguments)
            except SystemExit:
                if name in FIRST:
                    raise
                costs[name] = None
    return costs


def from_python(case: Case, names: list[str]) -> dict[str, float | None]:
    """None for a call that was refused."""
    for name in sl.__all__:
        getattr(sl, name)
    _ = case.competition, case.runs and case.many_runs  # which aren't to be timed
    seconds: dict[str, float | None] = {}
    for name in names:
        if call := COMMANDS[name].python:
            started = time.perf_counter()
            try:
                call(case)
                seconds[name] = time.perf_counter() - started
            except InputError as error:
                typer.echo(f"error: {error}", err=True)
                seconds[name] = None
    return seconds


def time_input(case: Case, tier: Tier, only: list[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Each command's cost from the shell, and its seconds from Python."""
    chosen = {
        name: command
        for name, command in COMMANDS.items()
        if (name.partition(",")[0] in only if only else command.tier <= tier)
        and command.applies(case.competition)
        and (case.competition.tracks or command.tier == Tier.DATA)
    }
    tiers = {command.tier for command in chosen.values()}
    tiers |= {Tier.RESULTS} if tiers - {Tier.DATA} else set()
    costs = from_the_shell(case, {name: one for name, one in FIRST.items() if one.tier in tiers})
    # Python gets a copy of the cache, so that neither side finds the other's work done.
    twin = Case(case.data, case.file, case.effort, case.folder.with_name("python"))
    shutil.copytree(case.folder, twin.folder)
    costs |= from_the_shell(case, chosen) | {PANDAS: measure(sys.executable, "-c", PANDAS)}
    with ProcessPoolExecutor(1, get_context("spawn")) as session:
        return costs, session.submit(from_python, twin, [*chosen]).result()


def new_case(data: Path, name: str, effort: str, scratch: Path) -> Case:
    (folder := scratch / "shell").mkdir()
    if name == "demo":
        return Case(demo_data(scratch), None, effort, folder)
    if name == "wide":
        write_wide(scratch / "wide")
        return Case(scratch / "wide", None, effort, folder)
    return Case(*find_data(data, name, scratch), effort, folder)


def print_costs(title: str, shell: dict[str, Any], python: dict[str, Any]) -> None:
    def cells(name: str) -> list[str]:
        row = ["failed" if name in shell else "", "", "", ""]
        if cost := shell.get(name):
            row = [f"{x:.2f}" for x in (cost.seconds, cost.cores * cost.seconds, cost.gigabytes)]
            row.append(f"{cost.seconds / shell[COLD].seconds:.3f}" if COLD in shell else "")
        if name in python:
            row.append("failed" if python[name] is None else f"{python[name]:.2f}")
        return [name, *row]

    names = [name for name in (*FIRST, *COMMANDS, PANDAS) if name in shell or name in python]
    header = [
        "command",
        "seconds",
        "CPU seconds",
        "peak GB",
        "of the cold run",
        "seconds in Python",
    ]
    print_table(header, map(cells, names), title)
    print()


def main(
    data: Path,
    inputs: Annotated[list[str] | None, typer.Option("--input", help="Only these inputs.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="Only these commands.")] = None,
    effort: Annotated[str, typer.Option(help="quick, default or best.")] = "default",
    everything: Annotated[bool, typer.Option("--all", help="Every command on each input.")] = False,
) -> None:
    """Time the commands. Those that train again are left out on the larger inputs, unless named."""
    known = {name.partition(",")[0] for name in COMMANDS}
    if unknown := [name for name in only or [] if name not in known]:
        raise InputError(
            f"there is no command {unknown[0]!r} to time. {suggest(unknown[0], known)}"
        )
    ratios = []
    for name in inputs or INPUTS:
        tier = Tier.ALL if everything else INPUTS.get(name, Tier.RESULTS)
        with TemporaryDirectory() as scratch:
            shell, python = time_input(
                new_case(data, name, effort, Path(scratch)), tier, only or []
            )
        print_costs(name, shell, python)
        ratios += [
            (name, work, base, f"{shell[work].seconds / shell[base].seconds:.3f}", f"{most:g}")
            for work, base, most in TARGETS
            if shell.get(work)
        ]
    print_table(["input", "command", "against", "ratio", "target"], ratios, "From the shell")
    print(f"Not timed, as they wait for Kaggle: {', '.join(sorted(NOT_TIMED))}")


if __name__ == "__main__":
    run_script(main)
