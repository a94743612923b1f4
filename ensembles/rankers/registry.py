"""Every built-in ranker, by name. A new one is a file and a line here."""

from shortlist.ensembles.rankers.binary import Binary
from shortlist.ensembles.rankers.catboost import CatBoost
from shortlist.ensembles.rankers.lambdarank import Lambdarank
from shortlist.ensembles.rankers.listnet import ListNet
from shortlist.ensembles.rankers.ranker import Ranker

RANKERS: dict[str, type[Ranker]] = {
    ranker.name: ranker for ranker in (Binary, ListNet, Lambdarank, CatBoost)
}
