"""Checks of the entries in a prediction file. Each Output chooses those that apply to it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools
from shortlist.competition.layouts.layout import Layout
from shortlist.competition.layouts.rank_rows import RankRows
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.ids import AS_TEXT, among, locate, lost_zeros, match_floats
from shortlist.competition.reading.list_files import ListFile
from shortlist.submissions.laid_out import lacking_pairs
from shortlist.submissions.slots import ListRules


@dataclass(frozen=True)
class Findings:
    errors: list[str] = field(default_factory=list)  # what Kaggle would refuse, or the rules forbid
    warnings: list[str] = field(default_factory=list)  # what it would accept, at a cost


@dataclass(frozen=True)
class Entries:
    """A file that has been read, and what it is checked against."""

    file: ListFile
    rules: ListRules
    known: pd.Index  # every id that the track's lists could hold
    layout: Layout | None  # the track's layout, if the file is in it
    is_long: bool  # whether it is a table of user, item and score or rank

    @property
    def are_pairs(self) -> bool:
        """Whether it follows a sample that has a row for each pair."""
        return self.layout is not None and self.layout.of_pairs

    def pair_errors(self) -> list[str]:
        """It must give a number to each pair that is asked, and to no other."""
        entries, asked, metric = self.file.entries, self.rules.candidates, self.rules.track.metric
        if self.file.scores is None:
            return [f"{entries.file}: holds lists, but {metric} needs a number for each pair."]
        assert asked is not None
        lists, (errors, _) = self._lists, unknown_ids(entries, self.known)
        unasked = self.rules.not_offered(lists)
        errors += entries.tally(unasked, "isn't one of the pairs that are asked.")
        if lists.users.is_unique and (missing := lists.find(asked) < 0).any():
            errors.append(f"{entries.file}: {lacking_pairs(asked, missing)}")
        return errors

    def list_findings(self) -> Findings:
        slots, lengths = self._slots(), self._lengths()
        warnings = slots.warnings + lengths.warnings + self._too_long()
        return Findings(lengths.errors + slots.errors, warnings)

    @cached_property
    def _lists(self) -> IdLists:
        """With any repeated users left in."""
        file, entries = self.file, self.file.entries
        return IdLists.from_lengths(file.users.cells, file.lengths, entries.codes, entries.values)

    def _slots(self) -> Findings:
        file, rules, lists = self.file, self.rules, self._lists
        users, entries, track = file.users, file.entries, rules.track
        nothing = f" To predict nothing, write {track.spec.none}." if track.spec.none else ""
        errors, unknown = unknown_ids(entries, self.known)
        not_offered = rules.not_offered(lists)
        repeated = lists.repeated
        if (asked := track.sample.to_order) is not None:
            repeated &= asked.keep(asked.repeated).find(lists) < 0
        wasted = {
            "is an unknown id": unknown,
            "is repeated in its list": repeated,
            "isn't on sale": rules.not_on_sale(lists) & ~not_offered,
            "is already owned by the user": rules.already_owned(lists),
            "is new to the user on a track of repeats": rules.not_owned(lists),
        }
        warnings = []
        for problem, slots in wasted.items():
            warnings += entries.tally(slots, f"{problem}, and wastes a slot.")
        if not track.layout.of_pairs:
            warnings += users.tally(file.lengths == 0, f"has an empty list.{nothing}")
        short = (file.lengths > 0) & (file.lengths < (track.layout.k or 0))
        warnings += users.tally(short, "leaves a rank empty, which not every competition accepts.")
        errors += entries.tally(not_offered, "isn't among its user's candidates.")
        return Findings(errors, warnings)

    def _too_long(self) -> list[str]:
        if self.is_long:  # A table of scores is meant to hold more items than a list has room for.
            return []
        file, track = self.file, self.rules.track
        room = track.depth if track.lengths is None else max(track.depth, int(track.lengths.max()))
        problem = f"has too long a list: only the first {track.metric.k} ids count."
        return file.users.tally(file.lengths > room, problem)

    def _lengths(self) -> Findings:
        """Against the sample's list lengths. Kaggle counts rows, but not the ids in a cell."""
        file, track = self.file, self.rules.track
        is_submission = self.layout is not None and self.rules.split == "test"
        # A layout with a fixed number of ranks checks that number itself.
        if not is_submission or track.lengths is None or track.layout.k or len(file.users) == 0:
            return Findings()
        places = locate(file.users.cells, track.rows)
        wanted = np.where(places < 0, file.lengths, track.lengths[places])
        if not isinstance(track.layout, RankRows):
            problem = "leaves out some of its candidates, where the sample lists them all."
            return Findings(warnings=file.users.tally(file.lengths < wanted, problem))
        at = (odd := file.lengths != wanted).argmax()
        problem = f"has {file.lengths[at]} rows with an item, but {wanted[at]} in the sample."
        return Findings(file.users.tally(odd, problem))


def unknown_ids(column: Column, known: pd.Index) -> tuple[list[str], Bools]:
    """Errors for ids that were mangled as numbers, and a (cells,) mask of other unknown ids."""
    unknown = _unknown(column, known)
    if not unknown.any():
        return [], unknown
    floats = unknown & ~_unknown(match_floats(column, known), known)
    zeros = lost_zeros(column.values, known)[column.codes]
    bare = column.with_values(column.values.str.replace(r"^0+(\d)", r"\1", regex=True))
    padded = unknown & ~_unknown(bare, known)
    errors = [
        *column.tally(floats, f"was written as a decimal number. {AS_TEXT}"),
        *column.tally(zeros, f"lost its leading zeros. {AS_TEXT}"),
        *column.tally(padded, "has leading zeros that the competition's files don't."),
    ]
    return errors, unknown & ~floats & ~zeros & ~padded


def _unknown(column: Column, known: pd.Index) -> Bools:
    return ~among(column.values, known)[column.codes]
