"""Wide rows, of which nobody has said which columns are the observation: a table, or vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import ArrayLike, NDArray

from acdfrepro.core.base import InputError, plural, require
from acdfrepro.core.lookup import parsed, values_of
from acdfrepro.core.trajectories import Trajectories, concatenated
from acdfrepro.io import logs
from acdfrepro.io.roles import FLAGS, described, find, find_all, find_next
from acdfrepro.io.sources import as_trajectories, is_files, is_table
from acdfrepro.io.tables import cause

MAX_COLUMNS = 4096  # more are a picture, whose single pixels say little
MOST_CODES, BINS = 256, 16  # a column with more values than a byte has is cut into so many equally full bins
IN_ORDER = 0.9  # the share of next values that the row below must repeat; the rest end episodes
SAMPLE = 10_000  # values, from which the bins are set


@dataclass(frozen=True)
class Wide:
    episodes: Trajectories  # each observation is the number of a row of `values`
    values: pl.DataFrame
    untested: tuple[str, ...] = ()  # columns whose next value the log does not give

    @property
    def names(self) -> list[str]:
        return self.values.columns

    def codes(self, name: str) -> NDArray:
        """For each row of the episodes, a byte that stands for the column's value."""
        return _codes(self.values[name])[self.episodes.observations[:, 0]]

    def narrowed(self, names: Sequence[str]) -> Trajectories:
        """The same episodes, with these columns' exact values as the observation."""
        cells = pl.DataFrame({str(place): self._one_spelling(name) for place, name in enumerate(names)} or {"0": [""]})
        texts = cells.select(logs.joined(list(map(pl.col, cells.columns))).fill_null("")).to_series()
        rows = self.episodes.observations[:, 0] * bool(names)
        labels, label_names = logs.indexed_text(texts.gather(rows))
        data = self.episodes.relabelled(labels)
        data.observation_names, data.columns = tuple(label_names), tuple(names)
        return data

    def _one_spelling(self, name: str) -> pl.Series:
        """Two files, or two rows of printed vectors, may write one number as 3 and as 3.0."""
        text = self.values.select(logs.as_text(name, self.values[name].dtype)).to_series()
        spellings, first = text.drop_nulls().unique(maintain_order=True).to_list(), {}  # type: ignore[var-annotated]
        return text.replace({spelling: first.setdefault(values_of(spelling), spelling) for spelling in spellings})


def read_wide(
    source: Any,
    actions: ArrayLike | None = None,
    episodes: ArrayLike | None = None,
    autoreset: str | None = None,
    **columns: Any,
) -> Wide:
    """Takes what `as_trajectories` takes. For a table, `observation` lists the only columns to consider."""
    if isinstance(source, Wide):
        return source
    if actions is None and is_files(source):
        return _one_after_another([read_wide(each, None, episodes, autoreset, **columns) for each in source])
    if actions is None and episodes is None and is_table(source):
        return _of_table(source, autoreset, **columns)
    data = as_trajectories(source, actions, episodes, autoreset, **columns)
    if not data.has_frames:  # such as the tuples or dictionaries that `collect` joins
        return Wide(data.with_frames(data.observations[:, None]), _split(data.observation_names))
    _require_few(data.observations[0].size)
    flat = data.observations.reshape(len(data), -1)
    flat = (
        flat.astype(np.float32) if flat.dtype == np.float16 else flat.astype(str) if flat.dtype.kind in "OS" else flat
    )
    values = pl.DataFrame({str(index): flat[:, index] for index in range(flat.shape[1])})
    return Wide(data.with_frames(np.arange(len(data))[:, None]), values)


def _split(texts: Sequence[str | None]) -> pl.DataFrame:
    rows: list[Any] = [parsed(text) if text else {} for text in texts]
    is_split = all(isinstance(row, dict | list | tuple) for row in rows)
    require(is_split, "these observations are single labels, so there are no columns to choose among")
    rows = [row if isinstance(row, dict) else dict(enumerate(row)) for row in rows]
    keys = list(dict.fromkeys(key for row in rows for key in row))
    _require_few(len(keys))
    return pl.DataFrame({str(key): [str(row[key]) if key in row else None for row in rows] for key in keys})


def _require_few(columns: int) -> None:
    require(
        0 < columns <= MAX_COLUMNS, f"there are {plural(columns, 'column')} to choose among, not 1 to {MAX_COLUMNS:,}"
    )


def _one_after_another(parts: list[Wide]) -> Wide:
    if len(parts) == 1:
        return parts[0]
    require(len({frozenset(part.names) for part in parts}) == 1, "the files must all have the same columns")
    starts = np.cumsum([0, *(len(part.values) for part in parts)])
    shifted = [
        part.episodes.with_frames(part.episodes.observations + at) for part, at in zip(parts, starts, strict=False)
    ]
    texts = [
        part.values.select(logs.as_text(name, part.values[name].dtype) for name in parts[0].names) for part in parts
    ]
    return Wide(concatenated(shifted), pl.concat(texts), parts[0].untested)


def _of_table(
    source: Any,
    autoreset: str | None,
    observation: Sequence[str] = (),
    action: str = "action",
    episode: str | None = None,
) -> Wide:
    try:
        lazy, where = logs.opened(source, [*observation, action])
        table = lazy.head(logs.MAX_ROWS + 1).collect()
        roles = logs.roles_in(table.columns, list(observation), action, episode, where)
        require(len(table) >= 2, f"{where} has fewer than two rows of data")
        roles |= _observed(table, roles, where)
        untested = roles.pop("untested", [])
        now, *later = (
            _entries(table.select(roles[role])) for role in ("observation", "next observation") if role in roles
        )
        require(all(each.width == now.width for each in later), f"{where}: the next observations differ in length")
        _require_few(now.width)
        renamed = [each.rename(dict(zip(each.columns, now.columns, strict=True))) for each in later]
        values = pl.concat([now, *renamed], how="vertical_relaxed")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"cannot read {logs.name_of(source)}: {cause(error)}") from error

    # The usual reader finds the episodes, with each row's label being the number of the first row that is like it.
    first = kind = np.arange(len(values))
    if later or roles.keys() & set(FLAGS):  # else it compares no rows
        _, first, kind = np.unique(values.hash_rows().to_numpy(), return_index=True, return_inverse=True)
    is_blank = values.select(pl.all_horizontal(pl.all().is_null())).to_series()
    labels = pl.Series(first[kind]).set(is_blank, None)
    kept = [name for role, names in roles.items() if "observation" not in role for name in names]
    narrow = table.select(kept).with_columns(
        labels[part * len(table) :][: len(table)].alias(name)
        for part, name in enumerate(["observation", "next observation"][: 1 + len(later)])
    )
    data = logs.from_table(narrow.lazy(), where, ["observation"], action, episode, autoreset)
    rows = np.array(data.observation_names, int)[data.observations]
    wide = Wide(data.with_frames(rows[:, None]), values, tuple(untested))
    wide.episodes.notes = (*described(roles, table.columns), *(n for n in data.notes if n.startswith("Left out")))
    return wide


def _observed(table: pl.DataFrame, roles: logs.Roles, where: str) -> logs.Roles:
    """The columns that were named; or one that holds whole observations; or else all that play no other role."""
    if roles["observation"]:
        return {}
    taken = {name for names in roles.values() for name in names}
    taken |= {name for names in find_all(table.columns, ["reward", *FLAGS], where).values() for name in names}
    spare = [name for name in table.columns if name not in taken and table[name].null_count() < len(table)]
    _require_few(len(spare))
    if (whole := find(spare, "observation", where)) and _is_vector(table[whole]):
        later = find_next(spare, whole, where)
        return {"observation": [whole], **({"next observation": [later]} if later else {})}
    nexts = [name for name in spare if "next" in name.casefold() or "new" in name.casefold()]
    pairs = {name: later for name in spare if nexts and (later := find_next(nexts, name, where))}
    if 3 * len(pairs) < len(spare):  # so under half of the columns have a next value, and any that has is a coincidence
        return {"observation": spare}
    unpaired = [name for name in spare if name not in (*pairs, *pairs.values(), "", "Unnamed: 0")]  # pandas' index
    goes_on = np.mean([(table[name].shift(-1) == table[later]).sum() / len(table) for name, later in pairs.items()])
    if unpaired and goes_on > IN_ORDER and roles.keys() & {"episode", *FLAGS}:  # the next row has all the columns
        return {"observation": [name for name in spare if name not in pairs.values()]}
    return {"observation": list(pairs), "next observation": list(pairs.values()), "untested": unpaired}


def _is_vector(column: pl.Series) -> bool:
    first = column.drop_nulls().head(1)
    return column.dtype.is_nested() or (column.dtype == pl.String and first.str.contains(r"^\s*[\[({]").any())


def _entries(table: pl.DataFrame) -> pl.DataFrame:
    """A lone column of vectors or dictionaries becomes a column for each entry. Other nested values become text."""
    column = table.to_series()
    if table.width == 1 and isinstance(column.dtype, pl.Struct):
        table = column.struct.unnest()
    elif table.width == 1 and column.dtype == pl.String and column.str.starts_with("{").any():
        table = _split(column.to_list())
    elif table.width == 1 and _is_vector(column):
        text = table.select(logs.as_text(column.name, column.dtype)).to_series()
        items = text.str.replace_all(r"np\.\w+\(", "(").str.extract_all(r"[^\s,|\[\]()]+")
        lengths = items.list.len().drop_nulls().unique()
        require(len(lengths) == 1, f"the vectors in {column.name!r} differ in length")
        _require_few(lengths[0])
        table = pl.DataFrame({str(index): items.list.get(index) for index in range(lengths[0])})
    table = table.with_columns(cs.duration().to_physical(), cs.binary().bin.encode("hex"))
    return table.select(
        pl.nth(index) if kind.is_numeric() or kind == pl.String else logs.as_text(name, kind).alias(name)
        for index, (name, kind) in enumerate(table.schema.items())
    )


def _codes(column: pl.Series) -> NDArray:
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() > column.null_count():  # text; or numbers with spaces around them, or a decimal comma
        column = column.str.strip_chars()
        numbers = column.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if 2 * numbers.count() < column.count():  # the rarest texts share a code
        common = column.alias("value").drop_nulls().value_counts().sort(["count", "value"], descending=True)
        named = common["value"].head(MOST_CODES - 1)
        return column.cast(pl.Enum(named), strict=False).to_physical().fill_null(len(named)).to_numpy().astype(np.uint8)
    values = np.fmin(numbers.to_numpy(), np.inf)  # a gap counts as one more value, above the others
    low, high = values.min(), values.max()
    if np.isfinite([low, high]).all() and high - low < MOST_CODES and np.all(values == np.floor(values)):
        return (values - low).astype(np.uint8)
    sample = np.sort(values[:: max(len(values) // SAMPLE, 1)])
    edges = np.unique(values if len(np.unique(sample)) <= MOST_CODES else sample)[1:]
    if len(edges) < MOST_CODES:
        return np.searchsorted(edges, values, "right").astype(np.uint8)
    codes = np.zeros(len(values), np.uint8)
    for edge in np.unique(sample[np.arange(1, BINS) * len(sample) // BINS]):  # quicker than a search
        codes += values > edge
    return codes
