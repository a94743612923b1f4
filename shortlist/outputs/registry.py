"""Every kind of output, by name. A new one is a file and a line here."""

from shortlist.competition.metrics.metric import Metric
from shortlist.competition.task import Task
from shortlist.competition.track import Track
from shortlist.outputs.f1_sets import F1Sets
from shortlist.outputs.output import AnyOutput
from shortlist.outputs.pair_probabilities import PairProbabilities
from shortlist.outputs.top_k import TopK

OUTPUTS: dict[str, type[AnyOutput]] = {
    TopK.name: TopK,
    F1Sets.name: F1Sets,
    PairProbabilities.name: PairProbabilities,
}


def output_of(track: Track) -> AnyOutput:
    return OUTPUTS[track.metric.output](track.metric, track.depth, track.spec.none)


def output_for(metric: Metric, track: Track | None = None) -> AnyOutput:
    """For scoring under any metric, which needn't be the track's own."""
    return OUTPUTS[metric.output](metric, metric.k, track.spec.none if track else None)


def trained_for(task: Task) -> type[AnyOutput]:
    """The kind of output that a task's rankers are trained for."""
    return OUTPUTS[task.output]
