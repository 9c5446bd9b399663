"""Wide rows, of which nobody has said which columns are the observation: a table, or vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from acdfrepro.core.base import InputError, require
from acdfrepro.core.lookup import values_of
from acdfrepro.core.trajectories import Trajectories, concatenated
from acdfrepro.io import logs
from acdfrepro.io.entries import entries, is_vector, require_few, split
from acdfrepro.io.roles import FLAGS, described, find, find_all, find_next
from acdfrepro.io.sources import as_trajectories, is_files, is_table
from acdfrepro.io.tables import cause

IN_ORDER = 0.9  # the share of next values that the row below must repeat; the rest end episodes


@dataclass(frozen=True)
class Wide:
    episodes: Trajectories  # each observation is the number of a row of `values`
    values: pl.DataFrame
    untested: tuple[str, ...] = ()  # columns whose next value the log does not give

    @property
    def names(self) -> list[str]:
        return self.values.columns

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
        spellings = text.drop_nulls().unique(maintain_order=True).to_list()
        first: dict[tuple, str] = {}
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
        values = split(data.observation_names)
        if len(data.columns) == values.width:
            values.columns = list(data.columns)
        return Wide(data.with_frames(data.observations[:, None]), values)
    require_few(data.observations[0].size)
    flat = data.observations.reshape(len(data), -1)
    flat = (
        flat.astype(np.float32) if flat.dtype == np.float16 else flat.astype(str) if flat.dtype.kind in "OS" else flat
    )
    values = pl.DataFrame({str(index): flat[:, index] for index in range(flat.shape[1])})
    return Wide(data.with_frames(np.arange(len(data))[:, None]), values)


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
            entries(table.select(roles[role])) for role in ("observation", "next observation") if role in roles
        )
        require(all(each.width == now.width for each in later), f"{where}: the next observations differ in length")
        require_few(now.width)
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
    require_few(len(spare))
    if (whole := find(spare, "observation", where)) and is_vector(table[whole]):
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
