"""User profiles as sparse matrices, for the models with a `fields` setting."""

import numpy as np
from pydantic import Field
from scipy import sparse

from shortlist.competition.arrays import Ints
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.history import History
from shortlist.competition.noise import without
from shortlist.features.matrix.sparse import row_shares
from shortlist.models.sample import SampleSettings


class ProfileSettings(SampleSettings):
    fields: list[str] = Field(default_factory=list)
    """The user categories to use. Empty means all but a wide table's noise."""


def profile_fields(history: History, settings: ProfileSettings) -> dict[str, sparse.csr_array]:
    """A (users, values) multi-hot matrix for each field."""
    known = history.users.categories
    for name in settings.fields:
        if name not in known:
            raise InputError(f"fields: users have no category {name!r}. {suggest(name, known)}")
    names = settings.fields or without(known, history.noise.users)
    return {name: known[name].members for name in names}


def common_values(members: sparse.csr_array, limit: int) -> Ints:
    """Up to `limit` of the values that these rows hold, the most common first."""
    holders = np.bincount(members.indices, minlength=members.shape[1])
    order = np.argsort(-holders, kind="stable")[:limit]
    return order[holders[order] > 0]


def profile_shares(history: History, values: dict[str, Ints], users: Ints) -> sparse.csr_array:
    """(users, values) the fields side by side, each summing to one if it is filled in."""
    fields = history.users.categories
    shares = [row_shares(fields[name].members[users][:, kept]) for name, kept in values.items()]
    return sparse.hstack([sparse.csr_array((len(users), 0)), *shares], "csr", np.float32)
