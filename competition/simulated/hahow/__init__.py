"""A synthetic competition in Hahow's layout, with the original files' quirks."""

import re
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

from shortlist.competition.simulated.files import require_at_least, write_tables
from shortlist.competition.simulated.hahow.calendar import DAY_ZERO
from shortlist.competition.simulated.hahow.catalogue import draw_catalogue
from shortlist.competition.simulated.hahow.market import simulate_market
from shortlist.competition.simulated.hahow.pages import chapter_table, course_table
from shortlist.competition.simulated.hahow.profiles import user_table
from shortlist.competition.simulated.hahow.splits import split_tables

# Any fewer leave some of the splits empty.
FEWEST_USERS = 100
FEWEST_COURSES = 10


def write_demo(
    folder: Path, *, users: int = 4000, courses: int = 120, seed: int = 0
) -> pd.DataFrame:
    """Write the competition's files, and return the true purchases that they partly hide.

    The columns are `user`, `item` and `time`, in days since 1970 on the Taipei calendar.
    """
    require_at_least(FEWEST_USERS, users=users)
    require_at_least(FEWEST_COURSES, courses=courses)
    rng = np.random.default_rng(seed)
    catalogue = draw_catalogue(rng, courses)
    market = simulate_market(rng, catalogue, users)
    pages = course_table(rng, catalogue)
    tables = {
        "users": user_table(rng, market),
        "courses": pages.sample(frac=1, random_state=rng),
        "course_chapter_items": chapter_table(rng, catalogue),
        **dict(split_tables(market, pages)),
    }
    write_tables(folder, tables)

    purchases = market.purchases
    return pd.DataFrame(
        {
            "user": market.user_ids[purchases["user"]],
            "item": catalogue.ids[purchases["course"]],
            "time": DAY_ZERO + purchases["day"],
        }
    )


def write_competition_file(folder: Path) -> None:
    """Hahow's preset under another name and without its slugs, so no demo file goes to Kaggle."""
    preset = (files("shortlist.competition") / "presets" / "hahow.toml").read_text(encoding="utf-8")
    renamed = preset.replace('name = "hahow"', 'name = "demo"')
    (folder / "competition.toml").write_text(re.sub(r"kaggle = .*\n", "", renamed), "utf-8")
