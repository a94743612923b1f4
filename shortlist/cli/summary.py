"""What `track` and `backtest` print about a finished run."""

from statistics import mean, stdev

from shortlist.cli.terminal import print_json, print_table
from shortlist.store.folder import Run


def print_summary(run: Run, as_json: bool = False) -> None:
    tracks = run.record.tracks
    files = {name: str(run.submission(name)) for name, track in tracks.items() if track.submission}
    if as_json:
        print_json({"run": run.id, "folder": str(run.path), "scores": run.scores, "files": files})
        return
    recall = {
        name: {source: found.recall for source, found in track.recall.items()}
        for name, track in tracks.items()
    }
    _print_by_track("source", recall, "Share of validation purchases among the candidates")
    metrics = ", ".join(dict.fromkeys(track.metric_label for track in tracks.values()))
    _print_by_track("model", run.scores, f"{metrics} on the validation users")
    for name, track in tracks.items():
        if track.unserved_users:
            print(f"{name}: {track.unserved_users:,} validation users got popularity instead.")
    print(f"Run {run.id} is in {run.path}")
    if files:
        print("Files to upload:", *files.values(), sep="\n  ")


def print_backtest(run: Run, as_json: bool = False) -> None:
    tracks = run.record.tracks
    folds = {
        name: {
            fold.name: {model: score.value for model, score in fold.scores.items()}
            for fold in track.folds
        }
        for name, track in tracks.items()
    }
    if as_json:
        print_json({"run": run.id, "folder": str(run.path), "folds": folds})
        return
    for name, by_fold in folds.items():
        rows = []
        for model in tracks[name].scores:
            scores = [scores.get(model) for scores in by_fold.values()]
            known = [score for score in scores if score is not None]
            rows.append([model, *scores, mean(known), stdev(known) if len(known) > 1 else None])
        print_table(
            ["model", *by_fold, "mean", "spread"], rows, f"{name}, {tracks[name].metric_label}"
        )
        print()
    print(f"Run {run.id} is in {run.path}")


def _print_by_track(kind: str, figures: dict[str, dict[str, float]], title: str) -> None:
    figures = {track: column for track, column in figures.items() if column}
    longest_first = sorted(figures.values(), key=len, reverse=True)
    if names := dict.fromkeys(name for column in longest_first for name in column):
        rows = ([name, *(column.get(name) for column in figures.values())] for name in names)
        print_table([kind, *figures], rows, title)
        print()
