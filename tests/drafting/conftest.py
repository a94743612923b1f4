import tomllib

import numpy as np
import pandas as pd
import pytest

from shortlist import init


@pytest.fixture(scope="session")
def original_log():
    """200 users with 12 of 300 items each, in order of user and time, over 120 days."""
    rng = np.random.default_rng(0)
    appeal = 1 / np.arange(5, 305)
    items = [rng.choice(300, 12, replace=False, p=appeal / appeal.sum()) for _ in range(200)]
    seconds = np.sort(rng.integers(120 * 86_400, size=(200, 12))).ravel()
    return pd.DataFrame(
        {
            "user": np.repeat(np.arange(1, 201), 12),
            "item": 1 + np.concatenate(items),
            "position": np.tile(np.arange(1, 13), 200),
            "time": pd.Timestamp("2023-01-01") + pd.to_timedelta(seconds, "s"),
            "seconds": 1_672_531_200 + seconds,
            "stars": rng.integers(1, 6, 2400),
        }
    )


@pytest.fixture
def log(original_log):
    return original_log.copy()


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def save(data):
    def write(name, table, **options):
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(table).to_csv(data / name, **{"index": False} | options)

    return write


@pytest.fixture
def sample(save):
    def write(users=range(1, 201), name="sample_submission.csv", lists="1 2 3 4 5"):
        save(name, {"id": users, "prediction": lists})

    return write


@pytest.fixture
def drafted(cli, data):
    """Run `init`, and read what it wrote."""

    def run(*options):
        outcome = cli("init", "--data", data, *options)
        assert outcome.status == 0, outcome.err
        return tomllib.loads((data / "competition.toml").read_text(encoding="utf-8"))

    return run


@pytest.fixture
def questions(data):
    """The open questions of a draft, each with the text of its choices."""

    def ask(**answers):
        return {key: " ".join(lines[1:]) for key, lines in init(data, **answers).questions.items()}

    return ask
