"""Every built-in generator, by name. A new method is a file and a line here."""

from models.als import Als
from models.bpr import Bpr
from models.ease import Ease
from models.generator import Generator
from models.item_knn import ItemKnn
from models.keybert import KeyBert
from models.naive_bayes import NaiveBayes
from models.popularity import Popularity
from models.repurchase import Repurchase
from models.svd import Svd
from models.two_tower import TwoTower
from models.user_knn import UserKnn
from models.word2vec import Word2Vec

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
