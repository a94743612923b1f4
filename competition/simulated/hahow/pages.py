"""courses.csv and course_chapter_items.csv: each course's page, in the words of its subject."""

import numpy as np
import pandas as pd

from shortlist.competition.simulated.hahow.calendar import object_ids, timestamps
from shortlist.competition.simulated.hahow.catalogue import Catalogue
from shortlist.competition.simulated.hahow.vocabulary import Subject, vocabulary

_PROSE = ["will_learn", "required_tools", "recommended_background", "target_group"]


def course_table(rng: np.random.Generator, catalogue: Catalogue) -> pd.DataFrame:
    subjects = vocabulary().subjects
    first = [subjects[number] for number in catalogue.subject]
    second = [subjects[number] for number in catalogue.second_subject]
    debut = np.unique(catalogue.teacher, return_index=True)[1]
    intros = np.array([_phrase(rng, "teacher_intro", first[course]) for course in debut])
    table = pd.DataFrame(
        {
            "course_id": catalogue.ids,
            "course_name": [_phrase(rng, "course_name", subject) for subject in first],
            "course_price": catalogue.price,
            "teacher_id": object_ids(rng, catalogue.created[debut] - 30)[catalogue.teacher],
            "teacher_intro": intros[catalogue.teacher],
            "groups": [subject.group for subject in first],
            "sub_groups": [
                ",".join(dict.fromkeys([one.name, other.name]))
                for one, other in zip(first, second, strict=True)
            ],
            "topics": [",".join(rng.permutation(subject.words)[:2]) for subject in first],
            "course_published_at_local": _publish_dates(rng, catalogue),
            "description": [_description(rng, *pair) for pair in zip(first, second, strict=True)],
        }
        | {column: [_phrase(rng, column, subject) for subject in first] for column in _PROSE}
    )
    few = 1 + len(table) // 80
    for columns in (["groups", "sub_groups", "topics"], ["topics"], ["course_published_at_local"]):
        table.loc[rng.choice(len(table), few, replace=False), columns] = ""
    return table


def chapter_table(rng: np.random.Generator, catalogue: Catalogue) -> pd.DataFrame:
    subjects = [vocabulary().subjects[number] for number in catalogue.subject]
    chapters = rng.integers(2, 6, len(catalogue))
    chapters[rng.integers(len(catalogue))] = 0
    course = np.repeat(np.arange(len(catalogue)), chapters)
    chapter = np.repeat(np.arange(len(course)), rng.integers(2, 6, len(course)))
    names = np.array([_phrase(rng, "chapter_name", subjects[number]) for number in course])
    assignment = rng.random(len(chapter)) < 0.11
    seconds = pd.Series(rng.integers(30, 1_200, len(chapter)), dtype="Int64")
    return pd.DataFrame(
        {
            "course_id": catalogue.ids[course[chapter]],
            "chapter_no": pd.Series(course).groupby(course).cumcount().to_numpy()[chapter] + 1,
            "chapter_id": object_ids(rng, catalogue.created[course])[chapter],
            "chapter_name": names[chapter],
            "chapter_item_id": object_ids(rng, catalogue.created[course[chapter]]),
            "chapter_item_no": pd.Series(chapter).groupby(chapter).cumcount() + 1,
            "chapter_item_name": [
                _phrase(rng, "chapter_item_name", subjects[number]) for number in course[chapter]
            ],
            "chapter_item_type": np.where(assignment, "ASSIGNMENT", "LECTURE"),
            "video_length_in_seconds": seconds.mask(assignment & (rng.random(len(chapter)) < 0.7)),
        }
    )


def _phrase(rng: np.random.Generator, kind: str, subject: Subject) -> str:
    def any_of(options: list[str]) -> str:
        return options[rng.integers(len(options))]

    words = [subject.words[number] for number in rng.permutation(len(subject.words))]
    return any_of(vocabulary().phrases[kind]).format(*words, job=any_of(subject.occupations))


def _description(rng: np.random.Generator, first: Subject, second: Subject) -> str:
    """HTML over several lines. Three pages in ten are mostly images."""
    paragraphs, images = (1, 8) if rng.random() < 0.3 else (6, 1)
    about = [first, first, second] * 2
    lines = [f"<h3>{_phrase(rng, 'chapter_name', first)}</h3>"]
    lines += [f"<p>{_phrase(rng, 'paragraph', subject)}<br></p>" for subject in about[:paragraphs]]
    lines += [
        f'<img src="https://images.example/{rng.bytes(6).hex()}.png" style="width: 100%;">'
        for _ in range(images)
    ]
    return "\n".join(lines)


def _publish_dates(rng: np.random.Generator, catalogue: Catalogue) -> pd.Index:
    """With milliseconds, or without."""
    spelled = timestamps(catalogue.published).strftime("%Y-%m-%d %H:%M:%S.%f")
    return spelled.str[:-3].where(rng.random(len(catalogue)) < 0.8, spelled.str[:-7])
