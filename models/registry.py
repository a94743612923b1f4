"""Every built-in generator, by name. A new method is a file and a line here."""

from models.als import Als
from models.ease import Ease
from models.generator import Generator
from models.item_knn import ItemKnn
from models.naive_bayes import NaiveBayes
from models.popularity import Popularity
from models.repurchase import Repurchase
from models.word2vec import Word2Vec

GENERATORS: dict[str, type[Generator]] = {
    generator.name: generator
    for generator in (
        Popularity,
        Als,
        NaiveBayes,
        Word2Vec,
        ItemKnn,
        Ease,
        Repurchase,
    )
}
