"""The content score, with each item's heaviest words by TF-IDF as its keywords."""

from shortlist.competition.entities import Entities
from shortlist.competition.history import Roles
from shortlist.features.matrix.best import top_per_row
from shortlist.features.text import Terms, tfidf
from shortlist.models.content import ContentGenerator, ContentSettings


class Word2Vec(ContentGenerator):
    name = "word2vec"
    Settings = ContentSettings

    def keywords(self, items: Entities, roles: Roles) -> Terms:
        terms = tfidf(items, self.store)
        return Terms(terms.words, top_per_row(terms.weights, self.settings.keywords))
