"""users.csv: what users say of themselves, which mostly follows their tastes."""

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.competition.simulated.cells import list_cells
from shortlist.competition.simulated.hahow.market import Market
from shortlist.competition.simulated.hahow.vocabulary import vocabulary
from shortlist.competition.text import text_index

MISSING = {"gender": 0.35, "occupation_titles": 0.78, "interests": 0.37, "recreation_names": 0.76}
SAME_OPENNESS_SHARE = 0.8  # of answers, skipped or given by the user's general openness
HONEST_SHARE = 0.95  # of first answers, typical of the user and not of someone else


def user_table(rng: np.random.Generator, market: Market) -> pd.DataFrame:
    subjects = vocabulary().subjects
    favourites = market.subjects
    users = len(favourites)

    female = rng.random(users) < np.linspace(0.3, 0.85, len(subjects))[favourites[:, 0]]
    gender = np.where(rng.random(users) < 0.02, "other", np.where(female, "female", "male"))
    interests = [[f"{subject.group}_{subject.name}"] for subject in subjects]
    table = pd.DataFrame(
        {
            "user_id": market.user_ids,
            "gender": gender,
            "occupation_titles": _answers(rng, favourites, [s.occupations for s in subjects], 0.1),
            "interests": _answers(rng, favourites, interests, 0.45, vocabulary().retired_interests),
            "recreation_names": _answers(rng, favourites, [s.recreations for s in subjects], 0.6),
        }
    )
    # Whoever skips one question tends to skip the next.
    openness = rng.random(users)
    for column, share in MISSING.items():
        draw = np.where(rng.random(users) < SAME_OPENNESS_SHARE, openness, rng.random(users))
        table.loc[draw < share, column] = ""
    return table


def _answers(
    rng: np.random.Generator,
    favourites: Ints,
    typical: list[list[str]],
    talkative: float,
    others: list[str] | None = None,
) -> pd.Index:
    """An answer typical of the first favourite and, if `talkative`, of the second and at random."""
    users = np.arange(len(favourites))
    codes, names = pd.factorize(pd.Index(np.ravel(typical)))
    names = names.append(text_index(others or []))
    choice = rng.integers(len(typical[0]), size=favourites.shape)
    first, second = codes.reshape(len(typical), -1)[favourites, choice].T
    first = np.where(rng.random(len(users)) < HONEST_SHARE, first, rng.permutation(first))

    adds_second = users[rng.random(len(users)) < talkative]
    adds_noise = np.repeat(users, rng.poisson(talkative, len(users)))
    rows = np.concatenate([users, adds_second, adds_noise])
    noise = rng.integers(len(names), size=len(adds_noise))
    return list_cells(
        rows, np.concatenate([first, second[adds_second], noise]), names, len(users), ","
    )
