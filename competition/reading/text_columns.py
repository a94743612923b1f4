"""Which ids came as text, and so must go back to the user as text even if all are digits."""

import pyarrow as pa

from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.frames import FrameTable
from shortlist.competition.reading.parquet import ParquetTable
from shortlist.competition.spec import Spec


def text_columns(spec: Spec, sources: Sources) -> frozenset[str]:
    """The id and category columns that a typed table, such as Parquet, stores as text."""
    events, found = spec.events, set()
    names = [events.user, events.item, *filter(None, [events.kind]), *events.categories]
    files = [(events.files[0], events), *((join.file, join) for join in events.joins)]
    wanted = [(file, layout, names) for file, layout in files]
    if spec.holdout and spec.holdout.test and spec.holdout.id not in (None, events.user):
        wanted.append((spec.holdout.test, events, [str(spec.holdout.id)]))
    for file, layout, names in wanted:
        table = sources.table(file, layout, names)
        if isinstance(table, FrameTable | ParquetTable):
            held = {name: at for name in names if (at := table.position(name)) is not None}
            batches = table.batches(list(held.values())) if held else ()
            arrays = next((arrays for rows, arrays in batches if len(rows)), [])
            found |= {name for name, a in zip(held, arrays, strict=False) if _is_text(a.type)}
    return frozenset(found)


def _is_text(kind: pa.DataType) -> bool:
    if hasattr(kind, "value_type"):  # a categorical, or lists of ids
        return _is_text(kind.value_type)
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)
