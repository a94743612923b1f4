"""Every built-in generator, by name. A new method is a file and a line here."""

from shortlist.models.als import Als
from shortlist.models.bpr import Bpr
from shortlist.models.ease import Ease
from shortlist.models.generator import Generator
from shortlist.models.item_knn import ItemKnn
from shortlist.models.keybert import KeyBert
from shortlist.models.naive_bayes import NaiveBayes
from shortlist.models.popularity import Popularity
from shortlist.models.repurchase import Repurchase
from shortlist.models.svd import Svd
from shortlist.models.two_tower import TwoTower
from shortlist.models.user_knn import UserKnn
from shortlist.models.word2vec import Word2Vec

GENERATORS: dict[str, type[Generator]] = {
    generator.name: generator
    for generator in (
        Popularity,
        Als,
        Bpr,
        NaiveBayes,
        Word2Vec,
        ItemKnn,
        Ease,
        UserKnn,
        Svd,
        KeyBert,
        TwoTower,
        Repurchase,
    )
}
