"""The example in docs/gallery.md that is nearest to a folder's tables.

An installed package has no examples/ folder, so each note also says what its example does.
"""

from shortlist.drafting.fields import CODE, FEW, MOST
from shortlist.drafting.hints import Hint
from shortlist.drafting.survey import Survey

MANY_COLUMNS = 6
NOTES = {
    "vk-2024.py": "Vectors come in a NumPy file. Make them a DataFrame, as the `file` of `items`.",
    "santander.py": "A table has a 0/1 column for each item. Compare each user's snapshots, and "
    'list what was added as `item` and what was there as `held`, with take = "rows".',
    "atmacup-16.py": "The sample has a column for each rank. Join the labels to the log with "
    'pd.concat, and use take = "session".',
    "kdd-cup-2023.py": "A cell lists a session's items, and the rows have no id. Split the lists, "
    'and use take = "rows" with id = "#row".',
    "ebnerd.py": "A cell lists several items. Give each a row with `explode`, add a 0/1 column as "
    '`taken`, and use take = "rows". A function `write` can write any submission.',
    "eedi.py": "The rows hold text, and several labels. Make a row for each of the sample's ids "
    'with `melt` or pd.concat, declare the `text`, and use take = "rows".',
    "mq2008.py": "The sample has the test's rows, to be reordered. Name the label as `grade` or "
    '`taken`, and use take = "rows".',
    "flightrank.py": "The sample has a row for each test row. Name the label as `taken`, and use "
    'take = "rows" with the column that groups the rows as `id`.',
    "dacon-jobs.toml": "It has a plain log and side tables. Make one table with a row for each "
    "event, using `merge` if need be, and declare the rest under `tables`.",
}


def nearest_example(found: Survey) -> str:
    samples = [table for table in found.tables if table.named(Hint.SAMPLE)]
    tables = [table for table in found.tables if table not in samples]
    tests = [table for table in tables if table.named(Hint.TEST)]
    fields = [field for table in tests or tables for field in table.fields]
    has_lists = any(f.list_separator and f.entries.share_matching(CODE) > 1 - FEW for f in fields)
    flags = [sum(field.is_flag for field in table.fields) for table in tables]
    test_flags = sum(field.is_flag for table in tests for field in table.fields)
    by_row = [{*s.names} <= {*t.names} for s in samples for t in tests if len(s) == len(t)]
    fits = {
        "vk-2024.py": any(name.lower().endswith((".npy", ".npz")) for name in found.files),
        "santander.py": max(flags, default=0) - test_flags >= MANY_COLUMNS,
        "atmacup-16.py": any(len(table.fields) >= MANY_COLUMNS for table in samples),
        "kdd-cup-2023.py": has_lists and not any(f.is_key and not f.list_separator for f in fields),
        "ebnerd.py": has_lists,
        "eedi.py": sum(f.is_prose and f.distinct > MOST * len(f) for f in fields) > 1,
        "mq2008.py": any(by_row),
        "flightrank.py": bool(by_row),
    }
    name = next(filter(fits.get, fits), "dacon-jobs.toml")
    return f"The nearest example is examples/{name} in Shortlist's repository. {NOTES[name]}"
