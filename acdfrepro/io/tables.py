"""A table from a file, from standard input, or from a data frame. In a text file, every cell stays text."""

import gzip
import re
import sys
import warnings
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from acdfrepro.core.base import InputError, require
from acdfrepro.io.files import STDIN, PathLike

MAX_BYTES = 2 * 10**9  # about what the most rows take as text
_TITLE_BYTES, _TITLE_LINES = 100_000, 100  # the header is looked for within so many
_SEPARATORS = ",\t;"
Likeness = Callable[[list[str]], int]  # of a line's cells to a header


def read_table(path: PathLike, where: str, likeness: Likeness) -> pl.LazyFrame:
    """Rows above the one that is most like a header are a title."""
    content = _content(path, where)
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    require(suffix not in (".xls", ".ods"), f"{where} is an older spreadsheet; save it as .xlsx or as CSV (UTF-8)")
    if suffix in (".parquet", ".pq") or content.startswith(b"PAR1"):
        return pl.scan_parquet(content)
    if suffix == ".xlsx" or content.startswith(b"PK\3\4"):
        return _from_text(_first_sheet(content, where), where, likeness)
    content = content.removeprefix(BOM_UTF8)
    if suffix in (".jsonl", ".ndjson", ".json") or content.startswith(b'{"'):
        try:
            return pl.read_ndjson(content, infer_schema_length=None).lazy()
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{where} is not JSON Lines: each line must be one valid JSON object, in UTF-8") from error
    return _from_text(content, where, likeness)


def from_frame(frame: Any) -> pl.LazyFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy()
    # Polars needs pyarrow to take pandas' text as it is, so go through lists. NumPy would abridge an array.
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        text = {
            str(name): column.convert_dtypes().astype("string").fillna("").tolist() for name, column in frame.items()
        }
    return pl.LazyFrame(text, dict.fromkeys(text, pl.String))


def cause(error: Exception) -> str:
    """Polars' complaint, in a user's words."""
    line = str(error).splitlines()[0]
    if "utf-8" in line.lower() or "utf8" in line.lower():
        return "it is not UTF-8 text; save it as CSV (UTF-8)"
    if "malformed" in line or line.startswith('could not parse `"'):
        return 'a cell has a stray quote; put such a cell in quotes, and write each quote within it twice, as ""'
    return "a row has more cells than the header has names" if "more fields" in line else line[:200]


def _content(path: PathLike, where: str) -> bytes:
    too_large = f"{where} is past the limit of {MAX_BYTES // 10**9} GB"
    if path == STDIN:
        content = sys.stdin.buffer.read(MAX_BYTES + 1)
    else:
        require(Path(path).is_file(), f"cannot read {where}: there is no such file")
        require(Path(path).stat().st_size <= MAX_BYTES, too_large)
        content = Path(path).read_bytes()
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.GzipFile(fileobj=BytesIO(content)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{where} is a damaged gzip file: {error}") from error
    require(len(content) <= MAX_BYTES, too_large)
    require(content, f"{where} is empty")
    return content


def _first_sheet(content: bytes, where: str) -> bytes:
    """As CSV."""
    from fastexcel import FastExcelError

    try:
        sheet = pl.read_excel(content, has_header=False, infer_schema_length=0, drop_empty_rows=False)
    except FastExcelError as error:
        raise InputError(f"cannot read {where} as an .xlsx workbook: {str(error).splitlines()[0]}") from error
    return sheet.write_csv(include_header=False).encode()


def _from_text(content: bytes, where: str, likeness: Likeness) -> pl.LazyFrame:
    if b"\r" in content:  # this search is far quicker than the next
        content = content.replace(b"\r\r\n", b"\r\n")  # Python's csv module writes these on Windows
    lines = content[:_TITLE_BYTES].splitlines(keepends=True) or [b""]
    require(b"\0" not in lines[0], f"{where} is not UTF-8 text; save it as CSV (UTF-8)")
    texts = [line.decode(errors="replace") for line in lines]
    cells = [re.split(f"[{_SEPARATORS}]", text.replace('"', "")) for text in texts]
    candidates = [number for number, names in enumerate(cells) if len(names) > 1] or [0]
    title = max(candidates[:_TITLE_LINES], key=lambda number: likeness(cells[number]))
    separator = max(_SEPARATORS, key=re.sub('"[^"]*"', "", texts[title]).count)
    content = content[sum(map(len, lines[:title])) :]
    # Every column is read, since Polars checks the cells of only those that it reads.
    table = pl.read_csv(
        content,
        separator=separator,
        eol_char="\r" if texts[title].endswith("\r") else "\n",
        infer_schema=False,
    )
    if b'"' in content:
        _require_no_swallowed_rows(table, separator, where)
    filled = table.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
    if content.count(separator.encode()) < (table.width - 1) * (filled + 1):
        warnings.warn(f"{where} has rows with too few cells; the missing ones are taken to be the last", stacklevel=2)
    return table.lazy()


def _require_no_swallowed_rows(table: pl.DataFrame, separator: str, where: str) -> None:
    """Between two stray quotes, whole rows become the text of one cell."""
    for name in table.columns:
        is_rows = re.search("[\r\n]", name) and name.count(separator) >= table.width - 1
        require(not is_rows, f"{where}: the header has a stray quote, which takes in the rows below it")
    swallowed = pl.all().str.contains("[\r\n]") & (pl.all().str.count_matches(separator) >= table.width - 1)
    swallowed &= ~pl.all().str.contains(r"(?s)^\w*[\[{(].*[\]})]$")  # an array is printed over several lines
    for row in table.select(pl.any_horizontal(swallowed).arg_true().head(1)).to_series():
        raise InputError(f"{where}: data row {row + 1} has a stray quote, which takes in the rows below it")
