"""Read every file that a competition declares, and make their ids agree."""

from shortlist.competition.competition import Competition
from shortlist.competition.data import Log
from shortlist.competition.reading.agreement import require_agreement
from shortlist.competition.reading.entity_tables import read_entities, read_groups
from shortlist.competition.reading.event_tables import (
    EventsFile,
    concatenate,
    log_of_lists,
    validation_start,
)
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.track_files import read_sample, read_track
from shortlist.competition.spec import Spec


def assemble(spec: Spec, sources: Sources) -> Competition:
    # The small files come first, so that a slip in one is reported before the long read.
    samples = {name: read_sample(sources, spec, track) for name, track in spec.tracks.items()}
    groups, group_ids = {}, {}
    for name, table in spec.groups.items():
        groups[name], group_ids[name] = read_groups(sources, table)
    test_file = spec.holdout.test if spec.holdout else None
    tests = [EventsFile.read(sources, spec, test_file)] if test_file else []
    events = [EventsFile.read(sources, spec, file) for file in spec.events.files]

    cut = validation_start(events, spec)
    early_users, early_items = zip(*(file.before(cut) for file in events + tests), strict=True)
    asked = [sample.users for sample in samples.values()]
    users, user_ids = read_entities(sources, spec.users, spec.timezone, early_users, asked)
    items, item_ids = read_entities(sources, spec.items, spec.timezone, early_items)

    tracks, purchases = {}, []
    for name, sample in samples.items():
        if sample.baskets:
            sample.baskets.require_unfilled([file.keys for file in events])
        listed_ids = group_ids.get(spec.tracks[name].groups or "", item_ids)
        tracks[name], truth = read_track(sources, spec, name, sample, user_ids, listed_ids)
        if truth and listed_ids is item_ids:
            purchases.append(truth)

    def log_of(files: list[EventsFile]) -> Log:
        return concatenate([file.log(user_ids, item_ids) for file in files])

    validation = log_of_lists(purchases) if purchases else None
    openings = log_of(tests) if tests else None
    competition = Competition(
        spec, log_of(events), validation, users, items, groups, tracks, openings=openings
    )
    require_agreement(competition)
    return competition
