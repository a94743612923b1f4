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
LONGEST_LEAD = 200
MEDIAN_PRICE = 1_800
NEW_TEACHER_SHARE = 0.35  # of a subject's courses after its first
TWO_SUBJECTS_SHARE = 0.4  # at most, as the second may be the first again
# The oldest tenth of the courses were created between these days.
OLDEST_SHARE, OLDEST_DAYS = 0.1, (-2_100, -1_000)
LAST_CREATION = DAYS - 10

# The parts of a life cycle: their height and, where they fade, the days in which they fall by e.
LAUNCH_HEIGHT, LAUNCH_DAYS = 36, 4
RELEASE_HEIGHT, RELEASE_DAYS = 18, 9
CAMPAIGN_HEIGHT, CAMPAIGN_DAYS = 3, (21, 42)  # it lasts for a time in this range
FLOOR_HEIGHT, TAIL_DAYS = 0.6, 300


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
    opens_subject = np.diff(subject, prepend=-1) > 0
    teacher = np.cumsum(opens_subject | (rng.random(count) < NEW_TEACHER_SHARE)) - 1

    # Evenly spaced launches give every window its new courses, however small the catalogue.
    age_rank = (rng.permutation(count) + rng.random(count)) / count
    created = np.interp(
        age_rank, [0, OLDEST_SHARE, 1 - NEW_SHARE, 1], [*OLDEST_DAYS, 0, LAST_CREATION]
    )
    lead = np.minimum(rng.lognormal(np.log(MEDIAN_LEAD), 0.9, count), LONGEST_LEAD)

    free = rng.permutation(count) < np.ceil(FREE_SHARE * count)
    list_price = np.round(rng.lognormal(np.log(MEDIAN_PRICE), 0.5, count), -1)
    price = np.where(free, 0, list_price).astype(int)
    fame = rng.lognormal(0, 0.3, count)[teacher]
    quality = fame * rng.lognormal(0, 0.2, count) * np.where(free, 2, 1)
    return Catalogue(
        ids=object_ids(rng, created),
        group=groups[subject],
        subject=subject,
        second_subject=np.where(rng.random(count) < TWO_SUBJECTS_SHARE, neighbour, subject),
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

    campaign = (on_sale >= 0) & (on_sale < rng.uniform(*CAMPAIGN_DAYS, (len(lead), 1)))
    promotion = (lead[:, None] / MEDIAN_LEAD) ** 0.9
    tail = FLOOR_HEIGHT * (on_sale >= 0) + fading(released, TAIL_DAYS)
    spike = LAUNCH_HEIGHT * fading(on_sale, LAUNCH_DAYS)
    bump = RELEASE_HEIGHT * fading(released, RELEASE_DAYS)
    return promotion * (spike + CAMPAIGN_HEIGHT * campaign + bump) + tail
