import pytest

from shortlist.features.store import Store
from shortlist.models.registry import GENERATORS
from shortlist.models.side_source import SideSource
from tests.models.histories import (
    with_bios,
    with_context,
    with_timed_steps,
    with_wishes_and_friends,
)

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="session")
def fit():
    """`fit("als", history, factors=4)`. Fits share one store, so each text is encoded once."""
    shared = Store()

    def fitted(name, history, /, *, seed=0, store=shared, **settings):
        generator = GENERATORS[name]
        if "encoder" in generator.Settings.model_fields:
            settings.setdefault("encoder", SMALL_ENCODER)
        if "context" in generator.needs and not history.roles.has_context:
            history = with_context(history)
        if "queries" in generator.needs and not history.has_queries:
            history = with_bios(history)
        if issubclass(generator, SideSource) and not history.side_tables:
            history = with_wishes_and_friends(history)
        if "times" in generator.needs and history.has_calendar and not history.has_timed_requests:
            history = with_timed_steps(history)
        return generator(generator.Settings(**settings), seed=seed, store=store).fit(history)

    return fitted


@pytest.fixture(
    params=[
        pytest.param(name, marks=[pytest.mark.neural] if generator.neural_modules else [])
        for name, generator in GENERATORS.items()
    ]
)
def name(request):
    """Every generator's name in turn."""
    return request.param
