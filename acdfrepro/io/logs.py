"""Logs as tables: a row is an observation and the action then taken. Labels are text, kept as written."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from acdfrepro.core.base import InputError, require
from acdfrepro.core.trajectories import END, Trajectories
from acdfrepro.io.episodes import Rows, as_episodes
from acdfrepro.io.files import STDIN, PathLike
from acdfrepro.io.roles import FLAGS, described, find, find_all, find_next
from acdfrepro.io.tables import cause, from_frame, read_table

MAX_ROWS = 30_000_000  # learning takes about 230 bytes a row, so 7 GB
_TRUE, _FALSE = r"(?i)^[\s\[]*(true|t|yes|1([.,]0*)?)[\s\]]*$", r"(?i)^[\s\[]*(false|f|no|0([.,]0*)?)[\s\]]*$"
Roles = dict[str, list[str]]


def read_log(
    source: PathLike | Any,
    observation: str | Sequence[str] = "observation",
    action: str = "action",
    episode: str | None = None,
    *,
    autoreset: str | None = None,
) -> Trajectories:
    """Read a file, or a pandas or Polars data frame, whose rows are an observation and the action then taken.

    Columns are found by their usual names, and the result's `notes` say how each was read.

    Args:
        source: The data frame, the file's path, or `-` for standard input.
        observation: Its column. Several are joined with `|`.
        action: Its column.
        episode: Its column, if that has an unusual name. An empty action or a flag ends an episode too.
        autoreset: How a vector environment reset itself: `next-step`, `same-step` or `disabled`.
            By default the log's own evidence decides.
    """
    wanted = [observation] if isinstance(observation, str) else list(observation)
    require(wanted, "name at least one column as the observation")
    try:
        table, where = opened(source, [*wanted, action])
    except pl.exceptions.PolarsError as error:
        raise InputError(f"cannot read {name_of(source)}: {cause(error)}") from error
    return from_table(table, where, wanted, action, episode, autoreset)


def name_of(source: Any) -> str:
    return "the data frame" if hasattr(source, "columns") else "standard input" if source == STDIN else str(source)


def opened(source: Any, needed: list[str]) -> tuple[pl.LazyFrame, str]:
    """The table whose header has most of these names, and what to call it in a message."""
    where = name_of(source)
    if hasattr(source, "columns"):
        return from_frame(source), where
    return read_table(source, where, lambda names: _likeness(names, needed, where)), where


def from_table(
    table: pl.LazyFrame, where: str, wanted: list[str], action: str, episode: str | None, autoreset: str | None
) -> Trajectories:
    try:
        schema = table.collect_schema()
        roles = roles_in(list(schema), wanted, action, episode, where)
        columns = {role: joined([as_text(name, schema[name]) for name in names]) for role, names in roles.items()}
        rows = table.head(MAX_ROWS + 1).select(**columns).collect()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"cannot read {where}: {cause(error)}") from error
    require(len(rows) <= MAX_ROWS, f"{where} is past the limit of {MAX_ROWS:,} rows")
    rows = rows.with_row_index("row", 1).filter(pl.any_horizontal(pl.exclude("row").is_not_null()))
    roles = _without_other_uses(roles, rows)
    rows = rows.select("row", *roles)
    _require_whole(rows, roles, where)
    data = as_episodes(_numbered(rows), described(roles, schema), autoreset)
    data.columns = tuple(roles["observation"]) if wanted != ["observation"] else ()
    return data


def _likeness(names: list[str], needed: list[str], where: str) -> int:
    """How many of the columns that we need a line names."""
    return sum(any(find([name], wanted, where) for name in names) for wanted in needed)


def roles_in(columns: list[str], observation: list[str], action: str, episode: str | None, where: str) -> Roles:
    def needed(wanted: str) -> str:
        if name := find(columns, wanted, where):
            return name
        found = ", ".join(repr(name[:40]) for name in columns[:8])
        offer = "; name the observation's columns, or let --select-columns (select_columns=True) find them"
        raise InputError(
            f"{where} has no column {wanted!r}; its header must name the columns, and has {found}"
            + offer * (wanted == "observation")
        )

    one_hot = [name for name in columns if re.fullmatch(rf"\s*{re.escape(action)}s?[\s_.]?\d+\s*", name, re.I)]
    one_hot.sort(key=lambda name: int(re.findall(r"\d+", name)[-1]))
    roles = {"action": one_hot if one_hot[1:] and not find(columns, action, where) else [needed(action)]}
    roles = {"observation": [needed(name) for name in observation], **roles}
    require(
        roles["action"][0] not in roles["observation"], f"the column {action!r} cannot be both action and observation"
    )
    if episode:
        roles["episode"] = [needed(episode)]

    spare = [name for name in columns if not any(name in names for names in roles.values())]
    later = [name for part in roles["observation"] if (name := find_next(spare, part, where))]
    if later and len(later) == len(observation):
        roles["next observation"] = later
    return roles | find_all(spare, [role for role in ("episode", *FLAGS, "environment") if role not in roles], where)


def _without_other_uses(roles: Roles, rows: pl.DataFrame) -> Roles:
    """A `timeout` may be in seconds, and a `terminal` at an airport. A bare `env` may be anything."""
    others = [flag for flag in FLAGS if flag in roles and (rows.select(_is_flag(flag).mean()).item() or 0) <= 0.5]
    kept = {role: names for role, names in roles.items() if role not in others}
    if not kept.keys() & {*FLAGS, "next observation"} and find(kept.get("environment", []), "env", "the log"):
        del kept["environment"]
    return kept


def _is_flag(role: str) -> pl.Expr:
    return pl.col(role).str.contains(_TRUE) | pl.col(role).str.contains(_FALSE)


def as_text(name: str, kind: pl.DataType) -> pl.Expr:
    """A column as text, with null for an empty cell."""
    column = pl.col(name)
    if isinstance(kind, pl.List | pl.Array) and not kind.inner.is_nested():
        items = column.cast(pl.List(pl.String)).list.eval(_escaped(pl.element()).fill_null(r"\N"))
        return items.list.join("|")
    if kind.is_nested():
        value = pl.struct(value=column)
        if isinstance(kind, pl.Struct):  # its keys may come in any order
            value = pl.struct(column.struct.field(key) for key in sorted(kind.to_schema()))
        return pl.when(column.is_not_null()).then(value.struct.json_encode())
    if kind.is_float():  # a gap turns a column of whole numbers into floats
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    # A header typed as "a, b" shows that the space belongs to the separator.
    text = column.cast(pl.String).str.strip_prefix(" " * name.startswith(" "))
    return pl.when(text.str.strip_chars() != "").then(text)


def _escaped(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(r"[\\|]", r"\$0")


def joined(parts: list[pl.Expr]) -> pl.Expr:
    if len(parts) == 1:
        return parts[0]
    escaped = [_escaped(part.fill_null("")) for part in parts]
    return pl.when(pl.any_horizontal(part.is_not_null() for part in parts)).then(pl.concat_str(escaped, separator="|"))


def _require_whole(rows: pl.DataFrame, roles: Roles, where: str) -> None:
    require(len(rows) >= 2, f"{where} has fewer than two rows of data")
    flags, action = [flag for flag in FLAGS if flag in roles], pl.col("action")
    problems = {
        "has no observation": pl.col("observation").is_null(),
        "repeats the header": action == roles["action"][0],
        **{f"has a {roles[flag][0]!r} that is neither true nor false": ~_is_flag(flag) for flag in flags},
        **{f"has no {role}": pl.col(role).is_null() for role in ("episode", "environment") if role in roles},
    }
    if "next observation" in roles:
        ends = pl.any_horizontal(False, *(pl.col(flag).str.contains(_TRUE).fill_null(False) for flag in flags))
        problems["has no next observation"] = pl.col("next observation").is_null() & action.is_not_null() & ~ends
        now, later = pl.col("observation"), pl.col("next observation")
        shared, but_for_a_point = (
            later.str.strip_suffix(point).is_in(now.str.strip_suffix(point).implode()) for point in ("", ".0")
        )
        problem = "spells its next observation unlike the observations, as 3.0 for 3; save both as whole numbers"
        problems[problem] = but_for_a_point & ~shared.any()
    elif "episode" in roles and not flags:
        last = pl.struct(role for role in ("episode", "environment") if role in roles).is_last_distinct()
        problems["has no action, but is not the last of its episode"] = action.is_null() & ~last
    for problem, test in problems.items():
        for row in rows.filter(test).head(1)["row"]:
            raise InputError(f"{where}: data row {row} {problem}")


def _numbered(rows: pl.DataFrame) -> Rows:
    actions, action_names = indexed_text(rows["action"], sort=True)
    if "next observation" in rows:
        in_turn = rows.select(pl.concat_list("observation", "next observation").explode()).to_series()
        both, names = indexed_text(in_turn)
        observations, later = both[0::2], both[1::2]
    else:
        (observations, names), later = indexed_text(rows["observation"]), None
    episodes, environments = (
        indexed_text(rows[role])[0] if role in rows else None for role in ("episode", "environment")
    )
    flags = {flag: rows[flag].str.contains(_TRUE).fill_null(False).to_numpy() for flag in FLAGS if flag in rows}
    actions, action_names = _by_place_if_one_hot(actions, action_names)
    return Rows(observations, actions, names, action_names, later, episodes, environments, flags)


def _by_place_if_one_hot(actions: NDArray, names: list[str]) -> tuple[NDArray, list[str]]:
    places, sizes = [], set()
    for name in names:
        items = re.split(r"[\s,|]+", name.strip("[]() "))
        ones = [place for place, item in enumerate(items) if re.match(_TRUE, item)]
        if len(ones) != 1 or sum(bool(re.match(_FALSE, item)) for item in items) != len(items) - 1:
            return actions, names
        places.append(str(ones[0]))
        sizes.add(len(items))
    if len(sizes) != 1 or sizes == {1}:
        return actions, names
    renamed, new_names = indexed_text(pl.Series(places), sort=True)
    return np.where(actions == END, END, renamed[actions]), new_names


def indexed_text(labels: pl.Series, sort: bool = False) -> tuple[NDArray, list[str]]:
    names = labels.drop_nulls().unique(maintain_order=True)
    names = names.sort() if sort else names
    indices = labels.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(END)
    return indices.to_numpy(writable=True), names.to_list()
