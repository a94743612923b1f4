"""Every built-in metric, by name. A new one is a file and a line here."""

from shortlist.competition.metrics.average_precision import AveragePrecision
from shortlist.competition.metrics.f1 import F1
from shortlist.competition.metrics.hit_rate import HitRate
from shortlist.competition.metrics.metric import Metric
from shortlist.competition.metrics.ndcg import Ndcg
from shortlist.competition.metrics.pooled_recall import PooledRecall
from shortlist.competition.metrics.recall import Recall
from shortlist.competition.metrics.reciprocal_rank import ReciprocalRank

METRICS: dict[str, type[Metric]] = {
    metric.name: metric
    for metric in (AveragePrecision, Ndcg, Recall, HitRate, ReciprocalRank, F1, PooledRecall)
}
