"""A history: all that a model may see of a fold. It holds the tables as of the cut."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints, occurring
from shortlist.competition.clocks import Clock, NoOrder, Steps, Window
from shortlist.competition.codes import with_codes
from shortlist.competition.entities import Entities, Groups
from shortlist.competition.errors import InputError
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.noise import Noise
from shortlist.competition.outliers import possible_bots
from shortlist.competition.reading.ids import locate
from shortlist.competition.sequences import Sequences
from shortlist.competition.side_tables import SideTable
from shortlist.competition.spec import Audience
from shortlist.competition.table import NEGATIVES, TEST_IMPRESSIONS, Events
from shortlist.competition.table_specs import ON_SALE_FROM, ON_SALE_UNTIL
from shortlist.competition.text import text_index

# The half-life of an event's weight in its user's profile, in windows or steps.
TASTE_HALF_LIFE = 4
# A user is described by at most this many of their latest events.
PROFILE_EVENTS = 1000
# This many halvings keep the oldest events above zero in float32.
MAX_HALVINGS = 60
# The largest weight of a kind of event, where the commonest kind has 1.
MAX_KIND_WEIGHT = 6


@dataclass(frozen=True)
class Roles:
    """The columns that have a role beyond being a feature, by name."""

    price: str | None = None  # in items.numbers
    creator: str | None = None  # in items.categories
    meant_for: str | None = None  # in items.text: whom the item is for
    interests: str | None = None  # in users.categories: what the user says they like
    has_context: bool = False  # whether a request is a row of a file, and not just a user
    # The events' columns that are known of a request before it is answered: its context.
    request_numbers: tuple[str, ...] = ()
    request_categories: tuple[str, ...] = ()
    request_text: tuple[str, ...] = ()  # held among the events' categories
    request_time: bool = False
    labels: tuple[str, ...] = ()  # the kinds of event that answer a request; all if there is none


@dataclass(frozen=True)
class History:
    """Users and items are row numbers of `users` and `items`.

    Cached matrices are shared by every model: never change one in place.
    """

    events: Events
    users: Entities
    items: Entities
    clock: Clock
    repeats: bool = False  # may a user be given an item that they already have?
    roles: Roles = field(default_factory=Roles)
    kinds: tuple[str, ...] = ()  # of events, such as click and order
    prefix_events: int = 0  # the last so many events are the prefixes of the sessions to predict
    # Which of the test's other rows a request may use: all, none or, if unset, the earlier ones.
    learn_from_test: bool | None = None
    # By category of the events, what its value numbers stand for.
    event_values: dict[str, pd.Index] = field(default_factory=dict)
    # What the tables' `request` numbers stand for.
    request_ids: pd.Index = field(default_factory=text_index)
    tables: dict[str, Events] = field(default_factory=dict)  # beside `events`, by name
    side_tables: dict[str, SideTable] = field(default_factory=dict)  # as known at the cut
    allowed: Bools | None = None  # (items,) the one list that every request must keep to

    def __repr__(self) -> str:
        users, items = self.shape
        return f"<History: {len(self.events):,} events, {users:,} users, {items:,} items>"

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    @property
    def has_calendar(self) -> bool:
        return isinstance(self.clock, Window)

    @property
    def ordered(self) -> bool:
        """Whether what is to be predicted comes after each user's known events."""
        return not isinstance(self.clock, NoOrder)

    @property
    def has_timed_requests(self) -> bool:
        """Whether each request has a moment of its own, as of which it is answered."""
        return self.roles.request_time or (isinstance(self.clock, Steps) and self.events.dated)

    @property
    def sees_later_rows(self) -> bool:
        """Whether a request may use rows from after its moment. One with no time may use any.

        So may the next step of a user in the log, which the others' events run past anyway.
        """
        timed = self.roles.request_time or (self.has_timed_requests and self.prefix_events > 0)
        return bool(self.learn_from_test or not timed)

    @property
    def has_queries(self) -> bool:
        """Whether a request has text to search by: its own, or its user's."""
        return bool(self.roles.request_text or self.users.text)

    @cached_property
    def end(self) -> float:
        """When the log that models learn from ends. Without an order, it has no end."""
        if self.has_calendar:
            return self.window.start
        if not self.ordered:
            return np.inf
        return float(np.nextafter(self.learnable.events.time.max(initial=-np.inf), np.inf))

    @property
    def window(self) -> Window:
        if not isinstance(self.clock, Window):
            raise InputError("this competition hides no span of time, so it has no `window`.")
        return self.clock

    @cached_property
    def fingerprint(self) -> str:
        tables = self.users.fingerprint, self.items.fingerprint
        rules = self.clock, self.repeats, self.roles, self.kinds
        events = self.events, self.prefix_events, self.learn_from_test, self.tables
        text = [self.event_values[name] for name in self.roles.request_text]
        # What a profile says is in the users' or the items' columns.
        sides = [table for table in self.side_tables.values() if not table.spec.is_profile]
        return fingerprint(events, tables, sides, rules, self.allowed, text)

    @property
    def learnable(self) -> "History":
        """What models are fitted on: all but the prefixes, unless `learn_from_test` is true."""
        return self._without_prefixes if self.prefix_events and not self.learn_from_test else self

    @cached_property
    def _without_prefixes(self) -> "History":
        return self.without_prefixes()

    def without_prefixes(self) -> Self:
        known = self.events.take(slice(len(self.events) - self.prefix_events))
        return replace(self, events=known, prefix_events=0)

    @property
    def positives(self) -> Events:
        """Impressions that were taken. An event with no request was already held, and not shown."""
        events = self.learnable.events
        return events if events.request is None else events.take(events.request >= 0)

    @property
    def negatives(self) -> Events | None:
        """Impressions that weren't taken, if the log says what was shown."""
        return self.tables.get(NEGATIVES)

    @property
    def test_impressions(self) -> Events | None:
        """What the requests to predict are shown, in a fold as in the test."""
        return self.tables.get(TEST_IMPRESSIONS)

    def with_table(self, name: str, table: Events | None) -> Self:
        """With that table replaced or, for None, removed."""
        tables = {**self.tables, name: table}
        return replace(self, tables={n: t for n, t in tables.items() if t is not None})

    def with_repeats(self, repeats: bool) -> "History":
        """Each of the two variants is made once, so that its cached matrices are shared."""
        return self if repeats == self.repeats else self._with_other_repeats

    @cached_property
    def _with_other_repeats(self) -> "History":
        return replace(self, repeats=not self.repeats)

    @property
    def coded(self) -> "History":
        """As models get it: the users' and items' numbers that prove to be codes are categories."""
        return self._coded or self

    @cached_property
    def _coded(self) -> "History | None":
        known = self.learnable.events, self.negatives
        tables = with_codes(self.users, self.items, *known, self.roles.price)
        return tables and replace(self, users=tables[0], items=tables[1])

    @cached_property
    def noise(self) -> Noise:
        """The columns of a wide log or table of users that say nothing of what is chosen."""
        if self.learnable is not self:
            return self.learnable.noise
        return Noise.of(self.users, self.items, self.events, self.negatives)

    @cached_property
    def derived(self) -> dict[str, Any]:
        """By module, what several models build from it and share."""
        return {}

    def release(self) -> None:
        """Free the cached arrays, which take gigabytes on a large log. They return on use."""
        for name in ("bought", "sequences", "_without_prefixes", "derived"):
            vars(self).pop(name, None)

    # What is known of each user.

    @cached_property
    def bought(self) -> sparse.csr_array:
        """(users, items) float32 ones."""
        bought = self.matrix(self.events)
        bought.data[:] = 1
        return bought

    @cached_property
    def seen(self) -> Bools:
        """(users,) who has any event."""
        return occurring(self.events.user, len(self.users))

    @cached_property
    def sequences(self) -> Sequences:
        """On a calendar a step is a day. Without an order, all of a user's events are one step."""
        events, moments = self.events, []
        if self.has_calendar:
            moments = [np.floor(events.time).astype(np.float32)]
        elif self.ordered:
            moments = [events.time] * events.dated + (
                [] if events.order is None else [events.order]
            )
        return Sequences.of(events.user, moments, len(self.users))

    def profiles(
        self, users: Ints, half_life: float = TASTE_HALF_LIFE, limit: int | None = PROFILE_EVENTS
    ) -> sparse.csr_array:
        """(users, items) their latest events, summed with weights that halve every `half_life`."""
        rows, events, steps_ago = self.sequences.block(users, limit)
        weights = self._decay(self.events.time[events], steps_ago, half_life)
        weights = (weights * self.kind_weights_of(events)).astype(np.float32)
        shape = len(users), len(self.items)
        return sparse.csr_array((weights, (rows, self.events.item[events])), shape=shape)

    def audience(self, audience: Audience) -> Bools:
        return self.seen if audience == "seen" else ~self.seen

    def barred(self, users: Ints) -> sparse.csr_array | None:
        """(users, items) the owned items to filter out of their lists; None if items may repeat."""
        return None if self.repeats else self.bought[users]

    def user_rows(self, ids: pd.Index) -> Ints:
        """The row of each id. Ids that no table or event names share the last, blank row."""
        return (locate(ids, self.users.ids) % len(self.users)).astype(np.int32)

    def known_users(self, users: Ints) -> Ints:
        """From a cut's numbers, in which unknown users come last. Here they share the blank row."""
        return np.minimum(users, len(self.users) - 1).astype(np.int32)

    # What is known of each item. Private session prefixes never count.

    @cached_property
    def sold(self) -> Bools:
        """(items,) what anyone has bought."""
        return occurring(self.learnable.events.item, len(self.items))

    @cached_property
    def buyers(self) -> Ints:
        """(items,) how many users have bought each."""
        return np.bincount(self.learnable.bought.indices, minlength=len(self.items))

    @cached_property
    def catalogue_size(self) -> int:
        """How many items are sold or listed. Those that only later test rows name don't count."""
        return max(int(np.count_nonzero(self.sold | self.items.listed)), 1)

    @cached_property
    def available(self) -> Bools:
        """(items,) what could be bought next: all but items created after the window.

        A publish date after the cut rules nothing out, as items may sell in advance.
        """
        too_late = self.items.created >= (self.window.end if self.has_calendar else np.inf)
        return self.sold | (self.items.listed & ~too_late)

    @cached_property
    def on_offer(self) -> Bools | None:
        """(items,) what the competition's rules let a list hold; None if that is anything."""
        dates = self.items.dates
        if not self.has_calendar or dates.keys().isdisjoint([ON_SALE_FROM, ON_SALE_UNTIL]):
            return self.allowed
        unknown = np.full(len(self.items), np.nan)
        not_yet = dates.get(ON_SALE_FROM, unknown) >= self.window.end
        over = dates.get(ON_SALE_UNTIL, unknown) < self.window.start
        return ~not_yet & ~over & (True if self.allowed is None else self.allowed)

    @cached_property
    def not_bot(self) -> Bools:
        """(users,) all but the outliers, whose events describe only themselves."""
        return ~possible_bots(self.matrix(self.events))

    def sales(self, events: Events, weights: Floats | Bools | float = 1.0) -> Floats:
        """(items,) sums of `weights`, or counts, over the `events` of all but bots."""
        counted = weights * self.not_bot[events.user]
        return np.bincount(events.item, counted, len(self.items)).astype(float)

    @cached_property
    def kind_weights(self) -> Floats:
        """(kinds,) sqrt(commonest kind's count / its count), so an order outweighs a click."""
        kind = self.learnable.events.kind
        counts = np.bincount([] if kind is None else kind[kind >= 0], minlength=len(self.kinds))
        return np.sqrt(counts.max(initial=1) / counts.clip(1)).clip(max=MAX_KIND_WEIGHT)

    def of_kinds(self, events: Events, kinds: tuple[str, ...]) -> Bools:
        """(events,) those of these `kinds`, or all if there is none."""
        if not kinds or events.kind is None:
            return np.ones(len(events), bool)
        return np.append(np.isin(self.kinds, kinds), False)[events.kind]

    @property
    def answers(self) -> Bools:
        """(events,) those that could be a label: of a scored kind, and not just held."""
        events = self.events
        return self.of_kinds(events, self.roles.labels) & (
            events.request is None or events.request >= 0
        )

    def kind_weights_of(self, events: Ints) -> Floats | float:
        """The weight of the kind of each of these events."""
        kind = self.events.kind
        if kind is None:
            return 1.0
        return np.append(self.kind_weights, 1).astype(np.float32)[kind[events]]

    @cached_property
    def recent_sales(self) -> Floats:
        """(items,) sales, with a weight that halves with each window of age on a calendar."""
        known = self.learnable
        return known.sales(known.events, known.freshness(1))

    def ranked(self, values: Floats) -> Ints:
        """The available items by their (items,) `values`, the highest first."""
        order = np.argsort(-values, kind="stable").astype(np.int32)
        return order[self.available[order]]

    def best_sellers(self, limit: int | None = None, *, unsold: bool = False) -> Ints:
        """Up to `limit` available items, by recent sales. With `unsold`, new ones come last."""
        order = self.ranked(self.recent_sales)
        return (order if unsold else order[self.sold[order]])[:limit]

    # Weights and spans of time.

    def matrix(self, events: Events, weights: Floats | None = None) -> sparse.csr_array:
        """(users, items) float32 sums of `weights`, or counts, over `events`."""
        values = np.ones(len(events), np.float32) if weights is None else weights.astype(np.float32)
        return sparse.csr_array((values, (events.user, events.item)), shape=self.shape)

    def recency(self, half_life: float) -> Floats:
        """(events,) time-decay weights, for describing each event's own user.

        The weight halves every `half_life` windows or, without a calendar, steps. Without an
        order it is 1.
        """
        stepwise = isinstance(self.clock, Steps)
        steps_ago = self.sequences.by_event() if stepwise else np.zeros(len(self.events), np.int8)
        return self._decay(self.events.time, steps_ago, half_life)

    def freshness(self, half_life: float, events: Ints | slice = slice(None)) -> Floats:
        """(events,) time-decay weights, for measuring popularity. All 1 without a calendar."""
        time = self.events.time[events]
        if not self.has_calendar:
            return np.ones(len(time), np.float32)
        return self._decay(time, np.zeros(len(time), np.int8), half_life)

    def _decay(self, time: Floats, steps_ago: Ints, half_life: float) -> Floats:
        age = (self.window.start - time) / self.window.days if self.has_calendar else steps_ago
        return np.exp2(-np.minimum(age / half_life, MAX_HALVINGS))

    def latest(self, windows: float) -> Events:
        """The events of the last `windows` window lengths that have any, or of the last day.

        Without a calendar, that is all of them.
        """
        if not self.has_calendar:
            return self.events
        end = np.floor(self.events.time[-1]) + 1 if len(self.events) else self.window.start
        return self.events.between(end - max(windows * self.window.days, 1), end)

    def rewind(self, window: Window) -> Self:
        """The history as it stood at the start of an earlier window."""
        events = self.events.between(-np.inf, window.start)
        return replace(self, events=events, clock=window)

    def rolled_up(self, groups: Groups, *, repeats: bool) -> Self:
        """The same history with groups for items: an event counts for each of its item's groups."""
        members = groups.members(self.items)[self.events.item].sorted_indices().tocoo()
        events = replace(self.events.take(members.row), item=members.col.astype(np.int32))
        listed = np.ones(len(groups.ids), bool)
        return replace(
            self,
            events=events,
            items=replace(Entities.bare(groups.ids), listed=listed, titles=groups.names),
            repeats=repeats,
            roles=Roles(interests=self.roles.interests),
            tables={},
            side_tables={},
            allowed=None,
            prefix_events=int(np.sum(members.row >= len(self.events) - self.prefix_events)),
        )
