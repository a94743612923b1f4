"""The shop's articles: colours of a product, in a department, in a section, each with a season."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats, Ints, places
from shortlist.competition.text import text_index

_GARMENTS = ["Dress", "Trousers", "Sweater", "Shirt", "Jacket", "Skirt", "Socks", "Shorts", "Hat"]
_COLOURS = ["Black", "White", "Blue", "Beige", "Grey", "Green", "Red", "Pink", "Yellow"]
_PATTERNS = ["Plain", "Striped", "Checked", "Floral", "Dotted"]
_FABRICS = ["cotton", "linen", "wool", "denim", "jersey", "velvet", "satin"]
_FITS = ["Slim", "Loose", "Cropped", "Long", "Fitted", "Relaxed"]

NEW_PRODUCT_SHARE = 0.45  # of articles; the others are another colour of the one before
STAPLE_SHARE = 0.01  # of articles, always in season
DEPARTMENTS_PER_SECTION = 4
EARLIEST_LAUNCH = -150  # days from the log's first
MEDIAN_LIFETIME = 45  # days
MEDIAN_PRICE = 0.025  # on H&M's own scale
OUT_OF_SEASON_APPEAL = 0.002  # against 1 at the launch


@dataclass(frozen=True)
class Articles:
    """One entry for each article, in order of section, department and product."""

    ids: pd.Index
    section: Ints
    department: Ints
    product: Ints
    price: Floats
    launch: Floats  # in days from the log's first
    lifetime: Floats  # days in which sales fall by a factor of e
    quality: Floats

    def __len__(self) -> int:
        return len(self.ids)

    def appeal(self, day: int) -> Floats:
        """In proportion to expected sales: none before the launch, and never none after it."""
        age = day - self.launch
        return (
            (age >= 0)
            * self.quality
            * (np.exp(-np.abs(age) / self.lifetime) + OUT_OF_SEASON_APPEAL)
        )


def draw_articles(rng: np.random.Generator, count: int, days: int) -> Articles:
    product = np.append(0, np.cumsum(rng.random(count - 1) < NEW_PRODUCT_SHARE))
    products = product[-1] + 1
    department = product * int(np.sqrt(products)) // products
    colour = places(product) + 1
    number = (100_000 + rng.permutation(products)[product]) * 1_000 + colour

    launch = rng.uniform(EARLIEST_LAUNCH, days, products)[product] + rng.exponential(10, count)
    lifetime = rng.lognormal(np.log(MEDIAN_LIFETIME), 0.8, products)[product]
    # A staple in each department leaves none of them empty on any day.
    staple = (np.diff(department, prepend=-1) > 0) | (rng.random(count) < STAPLE_SHARE)
    return Articles(
        ids=text_index(number).str.zfill(10),
        section=department // DEPARTMENTS_PER_SECTION,
        department=department,
        product=product,
        price=rng.lognormal(np.log(MEDIAN_PRICE), 0.6, products)[product],
        launch=np.where(staple, 0, launch),
        lifetime=np.where(staple, np.inf, lifetime),
        quality=rng.lognormal(0, 1.1, products)[product] * rng.lognormal(0, 0.6, count),
    )


def article_table(rng: np.random.Generator, articles: Articles) -> pd.DataFrame:
    def by_product(words: list[str]) -> pd.Index:
        return pd.Index(rng.choice(words, len(articles))[articles.product])

    def numbered(label: str, numbers: Ints) -> pd.Index:
        return f"{label} " + text_index(numbers + 1)

    kind = articles.department % len(_GARMENTS)
    garment = pd.Index(_GARMENTS)[kind]
    colour = rng.integers(len(_COLOURS), size=len(articles))
    pattern = rng.integers(len(_PATTERNS), size=len(articles))
    shade = rng.integers(3, size=len(articles))
    index = articles.section % 10
    fit, fabric = by_product(_FITS), by_product(_FABRICS)
    description = fit + " " + garment.str.lower() + " in " + fabric + ", with a soft finish."
    table = pd.DataFrame(
        {
            "article_id": articles.ids,
            "product_code": articles.ids.str[:7],
            "prod_name": fit + " " + fabric + " " + garment.str.lower(),
            "product_type_no": 250 + kind,
            "product_type_name": garment,
            "product_group_name": numbered("Product group", kind // 3),
            "graphical_appearance_no": 1_010_001 + pattern,
            "graphical_appearance_name": pd.Index(_PATTERNS)[pattern],
            "colour_group_code": 1 + colour,
            "colour_group_name": pd.Index(_COLOURS)[colour],
            "perceived_colour_value_id": 1 + shade,
            "perceived_colour_value_name": pd.Index(["Light", "Medium", "Dark"])[shade],
            "perceived_colour_master_id": 1 + colour,
            "perceived_colour_master_name": pd.Index(_COLOURS)[colour],
            "department_no": 1_001 + articles.department,
            "department_name": numbered("Department", articles.department),
            "index_code": pd.Index(list("ABCDEFGHIJ"))[index],
            "index_name": numbered("Index", index),
            "index_group_no": 1 + index // 2,
            "index_group_name": numbered("Index group", index // 2),
            "section_no": 1 + articles.section,
            "section_name": numbered("Section", articles.section),
            "garment_group_no": 1_001 + kind,
            "garment_group_name": numbered("Garment group", kind),
            "detail_desc": description.where(rng.random(len(articles)) > 0.004, ""),
        }
    )
    return table.sort_values("article_id")
