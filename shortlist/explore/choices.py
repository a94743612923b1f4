"""The names that the commands offer, apart from the heavy code so that `--help` can list them."""

from enum import StrEnum


class Measure(StrEnum):
    JACCARD = "jaccard"
    COSINE = "cosine"
    PEARSON = "pearson"
    PEARSON_ITEM_MEAN = "pearson-item-mean"

    @property
    def needs_ratings(self) -> bool:
        return self in (Measure.PEARSON, Measure.PEARSON_ITEM_MEAN)


class RatingModel(StrEnum):
    MEAN = "mean"
    USER_KNN = "user-knn"
    ITEM_KNN = "item-knn"
    SVD = "svd"


class KeywordModel(StrEnum):
    WORD2VEC = "word2vec"
    KEYBERT = "keybert"
