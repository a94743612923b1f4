"""The courses: who teaches what, at which price, and how each one's appeal rises and fades."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.simulated.hahow.calendar import DAYS, object_ids
from shortlist.competition.simulated.hahow.vocabulary import vocabulary

NEW_SHARE = 0.45  # of courses, created during the year
FREE_SHARE = 0.04
MEDIAN_LEAD = 39  # days from creation to publication


@dataclass(frozen=True)
class Catalogue:
    """One entry for each course, in order of group, subject and teacher."""

    ids: pd.Index
    group: Ints
    subject: Ints
    second_subject: Ints  # often the same as the first
    teacher: Ints
    price: Ints
    created: Floats
    published: Floats
    appeal: Floats  # (courses, days) in proportion to expected sales

    def __len__(self) -> int:
        return len(self.ids)


def draw_catalogue(rng: np.random.Generator, count: int) -> Catalogue:
    groups = pd.factorize(pd.Index([subject.group for subject in vocabulary().subjects]))[0]
    subject = np.arange(count) * len(groups) // count
    neighbour = rng.integers(
        np.searchsorted(groups, groups[subject]), np.searchsorted(groups, groups[subject], "right")
    )
    teacher = np.cumsum((np.diff(subject, prepend=-1) > 0) | (rng.random(count) < 0.35)) - 1

    # Evenly spaced launches give every window its new courses, however small the catalogue.
    age_rank = (rng.permutation(count) + rng.random(count)) / count
    created = np.interp(age_rank, [0, 0.1, 1 - NEW_SHARE, 1], [-2_100, -1_000, 0, DAYS - 10])
    lead = np.minimum(rng.lognormal(np.log(MEDIAN_LEAD), 0.9, count), 200)

    free = rng.permutation(count) < np.ceil(FREE_SHARE * count)
    price = np.where(free, 0, np.round(rng.lognormal(np.log(1_800), 0.5, count), -1)).astype(int)
    fame = rng.lognormal(0, 0.3, count)[teacher]
    quality = fame * rng.lognormal(0, 0.2, count) * np.where(free, 2, 1)
    return Catalogue(
        ids=object_ids(rng, created),
        group=groups[subject],
        subject=subject,
        second_subject=np.where(rng.random(count) < 0.4, neighbour, subject),
        teacher=teacher,
        price=price,
        created=created,
        published=created + lead,
        appeal=quality[:, None] * _life_cycles(rng, created, lead),
    )


def _life_cycles(rng: np.random.Generator, created: Floats, lead: Floats) -> Floats:
    """(courses, days): a launch spike, a campaign, a bump at publication and a long tail.

    A course that is long in the making launches later and is promoted harder, so its publish date
    says more of its demand than its id does.
    """
    day: Floats = np.arange(DAYS, dtype=np.float64)
    launch = np.minimum(np.ceil(created + lead * rng.uniform(0.1, 0.3, len(lead))), DAYS - 1)
    on_sale = day - launch[:, None]
    released = day - np.ceil(created + lead)[:, None]

    def fading(age: Floats, days: float) -> Floats:
        return np.where(age >= 0, np.exp(-np.abs(age) / days), 0)

    campaign = (on_sale >= 0) & (on_sale < rng.uniform(21, 42, (len(lead), 1)))
    promotion = (lead[:, None] / MEDIAN_LEAD) ** 0.9
    tail = 0.6 * (on_sale >= 0) + fading(released, 300)
    return promotion * (36 * fading(on_sale, 4) + 3 * campaign + 18 * fading(released, 9)) + tail
