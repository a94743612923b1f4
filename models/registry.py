"""Every built-in generator, by name. A new method is a file and a line here."""

from shortlist.models.als import Als
from shortlist.models.attributes import Attributes
from shortlist.models.bpr import Bpr
from shortlist.models.classifier import Classifier
from shortlist.models.context import ContextCounts
from shortlist.models.covisit import Covisit
from shortlist.models.ease import Ease
from shortlist.models.friends import Friends
from shortlist.models.generator import Generator
from shortlist.models.item2vec import Item2Vec
from shortlist.models.item_knn import ItemKnn
from shortlist.models.keybert import KeyBert
from shortlist.models.lightgcn import LightGcn
from shortlist.models.naive_bayes import NaiveBayes
from shortlist.models.popularity import Popularity
from shortlist.models.recent_covisit import RecentCovisit
from shortlist.models.repurchase import Repurchase
from shortlist.models.rp3beta import Rp3beta
from shortlist.models.session_knn import SessionKnn
from shortlist.models.side_rows import SideRows
from shortlist.models.side_walk import SideWalk
from shortlist.models.svd import Svd
from shortlist.models.text_encoder import TextEncoder
from shortlist.models.text_knn import TextKnn
from shortlist.models.text_match import TextMatch
from shortlist.models.transformer import Transformer
from shortlist.models.trending import Trending
from shortlist.models.two_hops import TwoHops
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
        Covisit,
        Rp3beta,
        TwoHops,
        SessionKnn,
        Item2Vec,
        Attributes,
        ItemKnn,
        Ease,
        UserKnn,
        Svd,
        LightGcn,
        KeyBert,
        TwoTower,
        Transformer,
        Repurchase,
        ContextCounts,
        Classifier,
        TextMatch,
        TextKnn,
        TextEncoder,
        Trending,
        RecentCovisit,
        SideRows,
        SideWalk,
        Friends,
    )
}
