"""The profile fields that a model is told to use."""

from pydantic import Field
from scipy import sparse

from competition.errors import InputError, suggest
from competition.history import History
from models.sample import SampleSettings


class ProfileSettings(SampleSettings):
    fields: list[str] = Field(default_factory=list)  # none named means all


def profile_fields(history: History, settings: ProfileSettings) -> dict[str, sparse.csr_array]:
    """(users, values) ones for each field."""
    known = history.users.categories
    for name in settings.fields:
        if name not in known:
            raise InputError(f"fields: users have no category {name!r}. {suggest(name, known)}")
    return {name: known[name].members for name in settings.fields or known}
