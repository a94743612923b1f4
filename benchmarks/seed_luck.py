"""Does `compare` tell a seed's luck from a real gain?

python -m benchmarks.seed_luck HAHOW

It validates one track with several seeds, and keeps those runs in --out for the next time. No pair
of them should get a winner. Each is then made worse by blending in popularity, and the original
runs should beat the worse runs of other seeds.
"""

from collections import Counter
from functools import partial
from itertools import combinations, permutations
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import shortlist
from benchmarks.script import run_script
from shortlist.cli.terminal import print_table
from shortlist.runs.blending.run import blend_runs
from shortlist.runs.comparing.comparison import compare_runs
from shortlist.runs.predictions import Predictions, as_predictions
from shortlist.store.folder import list_runs


def main(
    data: Path,
    track: str = "seen-course",
    seeds: int = 5,
    popularity: float = 0.27,
    out: Path = Path("out/seed-luck"),
) -> None:
    """--popularity is its weight in the worse runs. Empty --out after changing the recipe."""
    competition = shortlist.load(data)

    def validated(note: str, seed: int, model: str | None = None) -> Predictions:
        for run in list_runs(out):
            same_data = run.record.fingerprint == competition.fingerprint
            if same_data and run.record.note == note and track in run.record.tracks:
                return as_predictions(run)
        made = shortlist.run(
            competition, track, out=out, model=model, seed=seed, validate_only=True, note=note
        )
        return as_predictions(made)

    def tally(name: str, pairs: list[tuple[Predictions, Predictions]]) -> list[object]:
        found = [compare_runs([a], [b], competition, track=track)[0].overall for a, b in pairs]
        gaps, verdicts = (
            [abs(one.difference) for one in found],
            Counter(one.verdict for one in found),
        )
        winners = verdicts["A is better"], verdicts["B is better"]
        return [name, len(pairs), min(gaps), fmean(gaps), max(gaps), *winners]

    runs = [validated(f"seed {seed}", seed) for seed in range(seeds)]
    baseline, weights = validated("popularity", 0, "popularity"), [1 - popularity, popularity]
    with TemporaryDirectory() as scratch:
        blend = partial(blend_runs, out=Path(scratch), weights=weights, track=track)
        worse = [as_predictions(blend([run, baseline], competition)) for run in runs]
        rows = [
            tally("two seeds", list(combinations(runs, 2))),
            tally("A is worse, same seed", list(zip(worse, runs, strict=True))),
            tally(
                "A is worse, another seed",
                [(worse[a], runs[b]) for a, b in permutations(range(seeds), 2)],
            ),
        ]
    header = "pairs of", "pairs", "least gap", "mean gap", "largest gap", "A wins", "B wins"
    print_table(header, rows)


if __name__ == "__main__":
    run_script(main)
