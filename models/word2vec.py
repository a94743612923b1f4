"""The content score, with each item's heaviest words by TF-IDF as its keywords."""

from competition.entities import Entities
from competition.history import Roles
from features.text import Terms, tfidf
from models.content import ContentGenerator, ContentSettings
from models.nearest import heaviest


class Word2Vec(ContentGenerator):
    name = "word2vec"
    Settings = ContentSettings

    def keywords(self, items: Entities, roles: Roles) -> Terms:
        terms = tfidf(items, self.store)
        return Terms(terms.words, heaviest(terms.weights, self.settings.keywords))
