"""Small synthetic competitions, laid out as real ones were, each with a planted answer.

In each, one rule decides the true item, so a sound recipe puts it first and popularity can't.
"""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import shortlist

ITEMS, TRAIN, TEST = 12, 600, 60
WORDS = [
    "alpha",
    "bravo",
    "cobra",
    "delta",
    "eagle",
    "fjord",
    "gamma",
    "hotel",
    "india",
    "julia",
    "karma",
    "lemon",
]


def first_in_cell(file):
    return {row: re.findall(r"\w+", cell)[0] for row, cell in file.iloc[:, :2].to_numpy()}


def first_row(file):
    return first_in_cell(file.drop_duplicates(file.columns[0]))


def first_numbered_row(file):
    return {row[:-2]: item for row, item in file.to_numpy() if row.endswith("_1")}


def likeliest(file):
    """Of rows whose ids are `REQUEST X ITEM`."""
    ids = file.iloc[:, 0][file.iloc[:, 1].astype(float).sort_values().index]
    return dict(pair.rsplit(" X ", 1) for pair in ids)


@dataclass(frozen=True)
class Contest:
    rules: str
    tables: dict[str, pd.DataFrame]
    answer: dict[str, str]  # by row of the test
    firsts: Callable[[pd.DataFrame], dict[str, str]] = first_in_cell  # from a submission

    @property
    def spec(self):
        return tomllib.loads(self.rules)

    def load(self, **own):
        return shortlist.from_frames(self.spec, self.tables, **own)

    def write(self, folder):
        folder.mkdir(parents=True)
        (folder / "competition.toml").write_text(self.rules)
        for name, table in self.tables.items():
            table.to_csv(folder / name, index=False)
        return folder

    def with_table(self, name, change):
        return replace(self, tables=self.tables | {name: change(self.tables[name].copy())})

    def with_rules(self, old, new):
        assert old in self.rules
        return replace(self, rules=self.rules.replace(old, new))

    def share_right(self, submission):
        firsts = self.firsts(pd.read_csv(submission, dtype=str))
        assert firsts.keys() == self.answer.keys()
        return np.mean([firsts[row] == item for row, item in self.answer.items()])


def rules(events, holdout, track="k = 3", more=""):
    """From the keys of each table, split by semicolons."""
    hidden = "windows" if holdout.startswith("days") else "holdout"
    tables = f"[events]; {events}; [{hidden}]; {holdout}; {more}"
    return f"{tables}; [tracks.main]; users = 'sample.csv'; {track}\n".replace("; ", "\n")


def named(prefix, numbers):
    return np.array([f"{prefix}{number}" for number in np.ravel(numbers)], object)


def items(numbers):
    return named("i", np.asarray(numbers) % ITEMS)


def dates(days):
    return (np.datetime64("2024-01-01") + np.asarray(days)).astype(str)


def draws(count, below=ITEMS, seed=0):
    return np.random.default_rng(seed).integers(below, size=count)


def listing(name, rows, cell="i0 i1 i2"):
    return pd.DataFrame({name: pd.unique(np.asarray(rows, object)), "items": cell})


def labelled(table, row, label, cell="i0 i1 i2"):
    """The tables and answer for rows whose last TEST lose their label."""
    train, test = table[:-TEST], table[-TEST:]
    tables = {"train.csv": train, "test.csv": test.drop(columns=label)}
    answer = dict(zip(test[row], test[label], strict=True))
    return tables | {"sample.csv": listing(row, test[row], cell)}, answer


ROWS = "take = 'rows'; test = 'test.csv'"


def amexpert():
    """The next product follows from the one that is held."""
    held = draws(TRAIN + TEST)
    table = pd.DataFrame({"customer": named("c", range(len(held))), "next": items(held + 1)})
    table = table.assign(holds="['" + items(held) + "', 'base']", age=20 + draws(len(held), 40, 1))
    tables, answer = labelled(table, "customer", "next", "['i0', 'i1', 'i2']")
    tables["train.csv"] = tables["train.csv"].assign(next=lambda t: "['" + t.next + "']")
    events = "file = 'train.csv'; user = 'customer'; item = 'next'; held = 'holds'"
    return Contest(rules(f"{events}; numbers = ['age']", ROWS), tables, answer)


def airbnb():
    """The country follows from an action in another log. The profiles are in two files."""
    action = draws(TRAIN + TEST)
    table = pd.DataFrame({"id": named("u", range(len(action))), "country": items(action)})
    tables, answer = labelled(
        table.assign(lang=named("l", draws(len(table), 3, 1))), "id", "country"
    )
    tables["sample.csv"] = pd.DataFrame({"id": np.repeat([*answer], 3), "country": "i0"})
    actions = np.append(named("a", action), ["login"] * len(action))
    tables["actions.csv"] = pd.DataFrame({"user_id": np.tile(table.id, 2), "action": actions})
    users = "[users]; file = ['train.csv', 'test.csv']; id = 'id'; categories = ['lang']"
    users += "; [[users.features]]; file = 'actions.csv'; id = 'user_id'; feature = 'action'"
    events = "file = 'train.csv'; user = 'id'; item = 'country'"
    return Contest(rules(events, ROWS, "metric = 'ndcg'; k = 3", users), tables, answer, first_row)


def expedia():
    """Users search many times, and the test is later. The hotel follows from the destination."""
    place = draws(TRAIN + TEST)
    number = np.arange(len(place))
    table = pd.DataFrame({"id": named("s", number), "user": named("u", draws(len(place), 80, 1))})
    table = table.assign(day=dates(number // 10), place=named("p", place), hotel=items(place))
    tables, answer = labelled(table.assign(adults=draws(len(place), 4, 2)), "id", "hotel")
    tables["train.csv"] = tables["train.csv"].drop(columns="id")
    events = "file = 'train.csv'; user = 'user'; item = 'hotel'; time = 'day'"
    events += "; categories = ['place']; numbers = ['adults']"
    return Contest(rules(events, f"{ROWS}; id = 'id'"), tables, answer)


def best_buy():
    """Rows have no user, and no query comes twice. One of its words names the item."""
    word = draws(TRAIN + TEST)
    queries = [f"cheap {WORDS[w].title()} x{number}" for number, w in enumerate(word)]
    table = pd.DataFrame({"id": named("q", range(len(word))), "query": queries, "sku": items(word)})
    events = "file = 'train.csv'; item = 'sku'; text = ['query']"
    return Contest(rules(events, f"{ROWS}; id = 'id'"), *labelled(table, "id", "sku"))


def file_of_labels():
    """The labels are in a file of their own, and both files number their rows from 0."""
    colour = draws(TRAIN + TEST)
    ids = named("", [*range(TRAIN), *range(TEST)])
    table = pd.DataFrame({"id": ids, "colour": named("c", colour), "item": items(colour)})
    tables, answer = labelled(table, "id", "item")
    tables |= {"train.csv": table[:TRAIN][["id", "colour"]]}
    tables |= {"labels.csv": table[:TRAIN][["id", "item"]]}
    events = "file = 'train.csv'; item = 'item'; categories = ['colour']"
    events += "; joins = [{ file = 'labels.csv', on = 'id' }]"
    return Contest(rules(events, f"{ROWS}; id = 'id'"), tables, answer)


def shown_lists(lists=TRAIN // 2 + TEST, length=4):
    """A row for each item shown. One of each list is taken, and is the only one `invited` to."""
    rng = np.random.default_rng(0)
    shown = rng.random((lists, ITEMS)).argsort()[:, :length]
    taken = (np.arange(length) == draws(lists, length, 1)[:, None]).ravel().astype(int)
    table = pd.DataFrame(
        {"list": named("r", np.repeat(range(lists), length)), "item": items(shown)}
    )
    return table.assign(invited=taken, taken=taken)


def with_a_test(table, row="list", length=4):
    train, test = table[: -TEST * length], table[-TEST * length :]
    tables = {"train.csv": train, "test.csv": test.drop(columns="taken")}
    answer = dict(test[test.taken == 1][[row, "item"]].to_numpy())
    return tables | {"sample.csv": listing(row, test[row])}, answer


SHOWN = "file = 'train.csv'; item = 'item'; taken = 'taken'"


def event_recommendation():
    """A candidate's own column decides. `stayed` tells too, but the test lacks it."""
    tables, answer = with_a_test(shown_lists())
    tables["train.csv"] = tables["train.csv"].assign(stayed=lambda table: table.taken * 30)
    tables["sample.csv"]["items"] = "[i0, i1]"
    events = f"{SHOWN}; user = 'list'; numbers = ['invited', 'stayed']"
    return Contest(rules(events, ROWS, "k = 4"), tables, answer)


def outbrain():
    """Lists have no user. The ad that suits the page, which a joined table names, is clicked."""
    table = shown_lists().drop(columns="invited")
    tables, answer = with_a_test(table)
    pages = table[table.taken == 1]
    tables["pages.csv"] = pd.DataFrame({"list": pages["list"], "page": "about-" + pages.item})
    events = f"{SHOWN}; categories = ['page']; joins = [{{ file = 'pages.csv', on = 'list' }}]"
    return Contest(rules(events, f"{ROWS}; id = 'list'", "k = 4"), tables, answer)


def graded():
    """Two items of each list are relevant, and only their grades say which `fit` is the better."""
    table = shown_lists()
    best = table.pop("invited").to_numpy().reshape(-1, 4)
    table["fit"] = (2 * best + np.roll(best, 2, axis=1)).ravel()
    tables, answer = with_a_test(table)
    tables["train.csv"] = tables["train.csv"].assign(grade=table.fit).drop(columns="taken")
    events = "file = 'train.csv'; item = 'item'; grade = 'grade'; numbers = ['fit']"
    return Contest(rules(events, f"{ROWS}; id = 'list'", "metric = 'ndcg'; k = 3"), tables, answer)


def graded_kinds():
    """Each week a user views one item three times, and views and buys another."""
    user, week = np.indices((120, 7)).reshape(2, -1)
    bought = pd.DataFrame({"user": named("u", user), "item": items(user), "kind": "purchase"})
    bought = bought.assign(step=week, day=dates(7 * week + user % 7))
    views = bought.assign(kind="view")
    tables, answer = before_the_last(
        pd.concat([*[views.assign(item=items(user + 1))] * 3, views, bought])
    )
    track = "metric = 'ndcg'; k = 2; grades = { view = 1, purchase = 3 }"
    return Contest(rules(f"{LOG}; time = 'day'; kind = 'kind'", "days = 7", track), tables, answer)


def side_tables():
    """The item is the one viewed the day before. Training users view it again the day after."""
    user = np.arange(TRAIN + TEST)
    table = pd.DataFrame({"user": named("u", user), "item": items(draws(len(user)))})
    tables, answer = labelled(table.assign(day=dates(1 + user // 10)), "user", "item")
    before, after = (table.assign(day=dates(shift + user // 10)) for shift in (0, 2))
    tables["views.csv"] = pd.concat([before, after[:TRAIN]], ignore_index=True)
    tables["wishes.csv"] = table.assign(item=items(draws(len(user), seed=1)))
    friends = named("u", draws(len(user), len(user), 2))
    tables["friends.csv"] = pd.DataFrame({"user": table.user, "friend": friends})
    more = "[tables.views]; file = 'views.csv'; user = 'user'; item = 'item'; time = 'day'"
    more += "; [tables.wishes]; file = 'wishes.csv'; user = 'user'; item = 'item'"
    more += "; [tables.friends]; file = 'friends.csv'; user = 'user'; friend = 'friend'"
    return Contest(rules(f"{LOG}; time = 'day'", ROWS, more=more), tables, answer)


def readers():
    """Each of 60 users is shown several lists, and always takes the same item."""
    lists = TRAIN // 2 + TEST
    user, place = np.repeat(np.arange(lists) % 60, 4), np.tile(range(4), lists)
    others = np.random.default_rng(0).random((lists, ITEMS - 1)).argsort()[:, :4].ravel() + 1
    table = pd.DataFrame({"list": named("r", np.repeat(range(lists), 4)), "user": named("u", user)})
    table = table.assign(item=items(user + others * (place > 0)), taken=(place == 0).astype(int))
    return table.assign(day=dates(np.repeat(range(lists), 4) // 10))


def mind():
    events = f"{SHOWN}; user = 'user'; time = 'day'"
    return Contest(rules(events, f"{ROWS}; id = 'list'", "metric = 'auc'"), *with_a_test(readers()))


def lists_by_user():
    """No column names a list, and the test's users are those of the training rows."""
    tables, answer = with_a_test(readers().drop(columns="list"), "user")
    return Contest(rules(f"{SHOWN}; user = 'user'", ROWS, "k = 4"), tables, answer)


def later_lists_by_user():
    return lists_by_user().with_rules("user = 'user'", "user = 'user'\ntime = 'day'")


def returning_customers():
    """The sample names users, who have several training rows each, and keep to one item."""
    user = np.arange(TRAIN + TEST) % TEST
    table = pd.DataFrame({"user": named("u", user), "item": items(user)})
    return Contest(rules(LOG, ROWS), *labelled(table, "user", "item"))


def kkbox():
    """Each row of the test is one pair, with an id of its own and no item in the sample."""
    table = shown_lists().rename(columns={"list": "user"})
    tables, answer = with_a_test(table, "user")
    test = tables["test.csv"] = tables["test.csv"].assign(id=named("", range(TEST * 4)))
    tables["sample.csv"] = pd.DataFrame({"id": test.id, "taken": 0.5})
    pairs = dict(zip(test.id, test.user + " X " + test.item, strict=True))

    def firsts(file):
        return likeliest(file.assign(id=file.id.map(pairs)))

    events = f"{SHOWN}; user = 'user'; numbers = ['invited']"
    return Contest(rules(events, f"{ROWS}; id = 'id'", "metric = 'auc'"), tables, answer, firsts)


def akeed():
    """The sample has a 0 or a 1 for each pair, whose id has two parts."""
    tables, answer = with_a_test(shown_lists())
    pairs = tables["test.csv"]["list"] + " X " + tables["test.csv"].item
    tables["sample.csv"] = pd.DataFrame({"CID X VENDOR": pairs, "target": 0})
    events = f"{SHOWN}; user = 'list'; numbers = ['invited']"
    return Contest(rules(events, ROWS, "metric = 'f1'"), tables, answer, likeliest)


def zimnat():
    """Products come in pairs, so the one that is left names the one that was taken out."""
    left = draws(TRAIN + TEST)
    held = np.eye(ITEMS, dtype=int)[left]
    held[np.arange(TRAIN), left[:TRAIN] ^ 1] = 1
    products = items(range(ITEMS)).tolist()
    table = pd.DataFrame(held, columns=products).assign(age=20 + draws(len(left), 40, 1))
    table.insert(0, "ID", named("c", range(len(left))))
    train, test = table[:TRAIN], table[TRAIN:]
    pairs = [f"{user} X {product}" for user in test.ID for product in products]
    tables = {"Train.csv": train, "Test.csv": test}
    tables["sample.csv"] = pd.DataFrame({"ID X PCODE": pairs, "Label": 0})
    owned = test.ID + " X " + items(left[TRAIN:])

    def firsts(file):
        is_owned = file["ID X PCODE"].isin(owned)
        assert (file.Label[is_owned].astype(float) > 0.999).all()
        return likeliest(file[~is_owned])

    events = f"file = 'Train.csv'; user = 'ID'; item_columns = {products}"
    users = "[users]; file = ['Train.csv', 'Test.csv']; id = 'ID'; numbers = ['age']"
    text = rules(events, "take = 'one'; test = 'Test.csv'", "metric = 'logloss'", users)
    return Contest(text, tables, dict(zip(test.ID, items(left[TRAIN:] ^ 1), strict=True)), firsts)


def chains(users=200, steps=5, among=40):
    """Each user goes from an item to the next, a day apart, from a start of their own."""
    user, step = np.indices((users, steps)).reshape(2, -1)
    item = named("i", (draws(users, among)[user] + step) % among)
    return pd.DataFrame({"user": named("u", user), "item": item, "step": step, "day": dates(step)})


def answer_at(log, step):
    return dict(log[log.step == step][["user", "item"]].to_numpy())


def before_the_last(log):
    last = log.step.max()
    tables = {"train.csv": log[log.step < last], "sample.csv": listing("user", log.user)}
    return tables, answer_at(log, last)


LOG = "file = 'train.csv'; user = 'user'; item = 'item'"
LAST, SESSIONS = "take = 'last'", "take = 'session'; test = 'test.csv'"


def booking():
    """The last city follows from the device that it is booked on, and the stops are noise."""
    log = chains(TRAIN + TEST, 3).assign(device=lambda log: named("d", draws(len(log), seed=1)))
    last = log.step == 2
    log["item"] = log.item.mask(last, "last" + log.device)
    train, test = log[: 3 * TRAIN], log[3 * TRAIN :]
    sample = pd.DataFrame({"user": test.user.unique(), "city_1": "i0", "city_2": "i1"})
    masked = test.assign(item=test.item.mask(last, "0"))
    tables = {"train.csv": train, "test.csv": masked, "sample.csv": sample}
    events = f"{LOG}; time = 'day'; categories = ['device']"
    text = rules(events, f"{SESSIONS}; masked = '0'", "metric = 'hit'")
    return Contest(text, tables, answer_at(test, 2))


def dressipi():
    """The purchase follows from the views, and only some items are allowed."""
    log = chains(TRAIN // 2 + TEST, 3, ITEMS)
    log["item"] = log.item.mask(log.step == 2, "bought_" + log.item)
    train, test = log[: -3 * TEST], log[-3 * TEST :]
    test = test[test.user.isin(test.user[(test.step == 2) & (test.item != "bought_i0")])]
    tables = {"views.csv": train[train.step < 2], "purchases.csv": train[train.step == 2]}
    tables |= {"test.csv": test[test.step < 2]}
    tables["allowed.csv"] = pd.DataFrame({"item": "bought_" + items(range(1, ITEMS))})
    ranks = {"user": test.user, "item": "bought_i1", "rank": test.step + 1}
    tables["sample.csv"] = pd.DataFrame(ranks)
    events = "file = ['views.csv', 'purchases.csv']; user = 'user'; item = 'item'; time = 'day'"
    events += "; kind = '#file'; kinds = { views = 'view', test = 'view', purchases = 'purchase' }"
    track = "metric = 'mrr'; k = 3; kind = 'purchase'; candidates = 'allowed.csv'"
    return Contest(rules(events, SESSIONS, track), tables, answer_at(test, 2), first_row)


def janatahack():
    """The first four are given, and the next three count. Any of those may come first."""
    log = chains(TRAIN // 2 + TEST, 7)
    train, test = log[: -7 * TEST], log[-7 * TEST :]
    ids = [f"{user}_{rank}" for user in test.user.unique() for rank in (1, 2, 3)]
    tables = {"train.csv": train, "test.csv": test[test.step < 4]}
    tables["sample.csv"] = pd.DataFrame({"user_sequence": ids, "item": "i0"})
    hidden = test[test.step >= 4].groupby("user").item.agg(set)
    answer = answer_at(test, 4)

    def firsts(file):
        found = first_numbered_row(file)
        return {user: answer[user] if found[user] in hidden[user] else "" for user in found}

    text = rules(f"{LOG}; order = 'step'", f"{SESSIONS}; hide = 3")
    return Contest(text, tables, answer, firsts)


def coupons():
    """Each week has new coupons, one of each genre, and a user keeps to one genre."""
    user, week = np.indices((120, 7)).reshape(2, -1)
    log = pd.DataFrame({"user": named("u", user), "item": named("c", week * 6 + user % 6)})
    log = log.assign(step=week, day=dates(7 * week + user % 7))
    tables, answer = before_the_last(log)
    week, genre = np.divmod(np.arange(8 * 6), 6)
    table = pd.DataFrame({"item": named("c", range(8 * 6)), "genre": named("g", genre)})
    tables["coupons.csv"] = table.assign(opens=dates(7 * week), closes=dates(7 * week + 6))
    more = "[items]; file = 'coupons.csv'; id = 'item'; categories = ['genre']"
    more += "; on_sale_from = 'opens'; on_sale_until = 'closes'"
    return Contest(rules(f"{LOG}; time = 'day'", "days = 7", more=more), tables, answer)


def capillary():
    """Users buy one product again and again. A product has several values of one attribute."""
    user, week = np.indices((120, 7)).reshape(2, -1)
    log = pd.DataFrame({"user": named("", user), "item": named("", 100 + user % ITEMS)})
    tables, answer = before_the_last(log.assign(step=week, day=dates(7 * week + user % 7)))
    tables["sample.csv"]["items"] = "[100, 101, 102]"
    product = np.repeat(range(ITEMS), 2)
    attributes = {"item": 100 + product, "name": "colour", "value": named("c", range(2 * ITEMS))}
    tables["attributes.csv"] = pd.DataFrame(attributes)
    more = "[[items.features]]; file = 'attributes.csv'; id = 'item'; feature = 'name'"
    text = rules(f"{LOG}; time = 'day'", "days = 7", more=f"{more}; value = 'value'")
    return Contest(text, tables, answer)


def one_kind():
    """Purchases follow a chain, and random views come after each. The kinds are codes."""
    bought = chains().assign(kind=1)
    views = bought.assign(kind=0, step=bought.step + 0.5, item=named("v", draws(len(bought), 30)))
    tables, answer = before_the_last(pd.concat([bought, views[views.step < 4]]))
    events = f"{LOG}; order = 'step'; kind = 'kind'; kinds = {{ 0 = 'view', 1 = 'purchase' }}"
    return Contest(rules(events, LAST, "k = 3; kind = 'purchase'"), tables, answer)


def bought_after_viewing():
    """No view repeats, and every purchase is of the item that was last viewed."""
    views = chains(steps=4).assign(kind="view")
    bought = views.assign(step=views.step + 0.5, kind="purchase")
    tables, answer = before_the_last(pd.concat([views, bought]))
    events = f"{LOG}; order = 'step'; kind = 'kind'"
    return Contest(rules(events, LAST, "k = 3; kind = 'purchase'"), tables, answer)


def row_order():
    tables, answer = before_the_last(chains())
    tables["train.csv"] = tables["train.csv"][["user", "item"]]
    return Contest(rules(f"{LOG}; order = '#row'", LAST), tables, answer)


def newest_first():
    contest = row_order().with_table("train.csv", lambda log: log[::-1])
    return contest.with_rules("'#row'", "'#row'\nbackwards = true")


def days_ago():
    tables, answer = before_the_last(chains())
    tables["train.csv"] = tables["train.csv"].assign(ago=lambda log: 30 - 7 * log.step)
    events = f"{LOG}; time = 'ago'; time_unit = 'days'; backwards = true"
    return Contest(rules(events, LAST), tables, answer)


def _with_ignored(log):
    """Beside each event, the item that everyone is shown and nobody takes."""
    return pd.concat([log.assign(clicked=True), log.assign(item="advert", clicked=False)])


def clicks_by_step():
    contest = Contest(
        rules(f"{LOG}; order = 'step'; taken = 'clicked'", LAST), *before_the_last(chains())
    )
    return contest.with_table("train.csv", _with_ignored)


def clicks_by_window():
    contest = capillary().with_table("train.csv", _with_ignored)
    return contest.with_rules("time = 'day'", "time = 'day'\ntaken = 'clicked'")


CONTESTS = {
    make.__name__: make
    for make in (
        *(amexpert, airbnb, expedia, best_buy, file_of_labels, event_recommendation, outbrain),
        *(mind, kkbox, akeed, zimnat, booking, dressipi, janatahack, coupons, capillary),
        *(one_kind, row_order, newest_first, days_ago, clicks_by_step, clicks_by_window),
        *(lists_by_user, later_lists_by_user, returning_customers, bought_after_viewing),
        *(graded, graded_kinds, side_tables),
    )
}
