"""Every built-in metric, by name. A new one is a file and a line here."""

from shortlist.competition.errors import InputError, suggest
from shortlist.competition.metrics.auc import Auc
from shortlist.competition.metrics.average_precision import AveragePrecision
from shortlist.competition.metrics.f1 import F1
from shortlist.competition.metrics.hit_rate import HitRate
from shortlist.competition.metrics.list_auc import ListAuc
from shortlist.competition.metrics.log_loss import LogLoss
from shortlist.competition.metrics.metric import MAX_K, PAIRS, SETS, Metric
from shortlist.competition.metrics.ndcg import LinearNdcg, Ndcg
from shortlist.competition.metrics.pair_f1 import PairF1
from shortlist.competition.metrics.pooled_recall import PooledRecall
from shortlist.competition.metrics.recall import Recall
from shortlist.competition.metrics.reciprocal_rank import ReciprocalRank

METRICS: dict[str, type[Metric]] = {
    metric.name: metric
    for metric in (
        AveragePrecision,
        Ndcg,
        LinearNdcg,
        Recall,
        HitRate,
        ReciprocalRank,
        F1,
        PooledRecall,
        LogLoss,
        Auc,
        ListAuc,
        PairF1,
    )
}

OF_EACH_LIST: dict[type[Metric], type[Metric]] = {Auc: ListAuc, PairF1: F1}
DEFAULT_K = 50


def for_lists(kind: type[Metric]) -> type[Metric]:
    """Where lists are submitted, `auc` and `f1` are computed for each list and averaged."""
    return OF_EACH_LIST.get(kind, kind)


def for_pairs(kind: type[Metric]) -> type[Metric]:
    """Where each pair has a row of its own, `f1` is computed over all the pairs."""
    return PairF1 if kind is F1 else kind


def choose_metric(name: str | None, k: int | None, usual: Metric | None = None) -> Metric:
    """The metric that a user asked for. What they left open is as in `usual`, or else MAP@50.

    With no `usual` and no `k`, lists of any length are taken whole.
    """
    if name is None:
        kind = type(usual) if usual else AveragePrecision
    elif name.lower() in METRICS:
        kind = METRICS[name.lower()]
    else:
        raise InputError(f"there is no metric {name!r}. {suggest(name, METRICS)}")
    if usual:
        kind = (for_pairs if usual.output == PAIRS else for_lists)(kind)
        return kind(usual.k if k is None else k, usual.targets)
    default_k = MAX_K if kind.output == SETS or not kind.at_k else DEFAULT_K
    return kind(default_k if k is None else k)
