"""Refuse files whose ids don't match each other's: each would load, and then count for nothing."""

import logging

import pandas as pd

from shortlist.competition.competition import Competition
from shortlist.competition.entities import named_users
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.reading.ids import among
from shortlist.competition.side_spec import SIDES
from shortlist.competition.table import NEGATIVES, TEST_EVENTS, Log
from shortlist.competition.track import Track

log = logging.getLogger("shortlist")

FEW_USERS = 10  # so few users may all be new by chance


def require_agreement(competition: Competition) -> None:
    spec, tracks = competition.spec, list(competition.tracks.values())
    prefixes = competition.tables.get(TEST_EVENTS)
    logs = [*filter(None, [competition.log, prefixes, competition.tables.get(NEGATIVES)])]
    users = logs[0].user.categories.append([other.user.categories for other in logs[1:]])
    users = named_users(users) if spec.events.held else users
    items = competition.log.item.categories
    wanted = [track.users for track in tracks]

    def require_shared(file: str, ids: pd.Index, known: pd.Index, more: str = "") -> None:
        if len(ids) and not among(known, ids).any():
            raise InputError(
                f"{file}: none of its ids, such as {ids[0]!r}, is among those of "
                f"{spec.events.source}, such as {known[0]!r}. Check the id columns that the "
                f"competition names, and how each file writes its ids.{more}"
            )

    for name, table in spec.groups.items():
        if not competition.groups[name].members(competition.items).nnz:
            raise InputError(
                f"{table.file}: no {table.name} is among the items' {table.category}. "
                "Check both columns, and the files' encodings."
            )
    if spec.users and spec.users.file:
        require_shared(spec.users.files[0], competition.users.ids, users.append(wanted))
    # One track among others may be of new users alone.
    may_be_new = spec.labelled_rows or any(track.spec.audience == "unseen" for track in tracks)
    if len(tracks) == 1 and not may_be_new and len(wanted[0]) >= FEW_USERS:
        unless = ' If all these users are new, give the track audience = "unseen".'
        require_shared(tracks[0].spec.users, wanted[0], users.append(competition.users.ids), unless)
    for one in competition.side_tables.values():
        for side, known in zip(SIDES, [users.append(wanted), items], strict=True):
            if one.spec.key(side) and not one.spec.category(side):
                require_shared(one.spec.file, one.keys(side).categories, known)
    if spec.items and spec.items.file:
        require_shared(spec.items.files[0], competition.items.ids, items)
    if prefixes and spec.holdout and spec.holdout.test:
        require_shared(spec.holdout.test, prefixes.item.categories, items)
        if not spec.labelled_rows:
            _require_new_sessions(competition.log, prefixes, spec.holdout.test, tracks)
            _require_known_kinds(competition.log, prefixes, spec.holdout.test)
    if spec.items and spec.has_periods_of_sale and tracks:
        _require_items_on_sale(competition, spec.items.files[0])
    for track in tracks:
        if track.spec.candidates:
            lists = track.candidates
            given = track.allowed if lists is None else lists.ids
            require_shared(track.spec.candidates, given, items.append(competition.items.ids))
        _require_meaningful_keys(track, competition.log)


def _require_new_sessions(events: Log, prefixes: Log, file: str, tracks: list[Track]) -> None:
    sessions = prefixes.user.categories
    if len(shared := events.user.categories[among(events.user.categories, sessions)]):
        raise InputError(
            f"{file}: {len(shared):,} of its sessions, such as {shared[0]!r}, are also among the "
            "training events. Give test sessions ids of their own or, if these are the same users "
            'going on, list both files in events.file and use take = "last".'
        )
    for track in tracks:
        users = track.users.unique()
        if len(absent := users[~among(users, sessions)]):
            problem = f"{len(absent):,} of its sessions, such as {absent[0]!r}, aren't in {file}"
            if len(absent) == len(users):
                raise InputError(f"{track.spec.users}: all {problem}. Check both id columns.")
            log.warning("%s: %s", track.spec.users, problem)


def _require_known_kinds(events: Log, prefixes: Log, file: str) -> None:
    if events.kind is not None and prefixes.kind is not None:
        known, own = events.kind.categories, prefixes.kind.categories
        if len(own) and not among(own, known).any():
            raise InputError(
                f"{file}: its events are of kind {own[0]!r}, and the training events of "
                f"{', '.join(map(repr, known[:5]))}. Give them the same names with events.kinds."
            )


def _require_items_on_sale(competition: Competition, file: str) -> None:
    history = competition.holdout().history
    if not history.has_calendar:
        raise InputError(
            f"{file}: on_sale_from and on_sale_until need a test that is a span of days after the "
            "training rows, and no `held`. Remove them, or give each row its `candidates`."
        )
    if history.on_offer is not None and not (history.on_offer & history.available).any():
        raise InputError(
            f"{file}: no item is on sale in the test, {history.clock}. Add the test's items, "
            "or check on_sale_from and on_sale_until."
        )


def _require_meaningful_keys(track: Track, events: Log) -> None:
    kinds = [] if events.kind is None else events.kind.categories.tolist()
    key = f"tracks.{track.name}.{'targets' if track.spec.targets else 'kind'}"
    for kind in [*track.spec.targets, *track.spec.kinds]:
        if kind not in kinds:
            naming = " To give codes their names, set events.kinds." * "".join(kinds).isdigit()
            raise InputError(f"{key}: no event is of kind {kind!r}. {suggest(kind, kinds)}{naming}")
    if track.spec.none is not None and track.spec.none in events.item.categories:
        raise InputError(f"tracks.{track.name}.none = {track.spec.none!r} is also an item's id.")
