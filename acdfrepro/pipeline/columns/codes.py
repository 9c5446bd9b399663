"""Any column as one byte for each row."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

MAX_CODES, BINS = 256, 16  # a column with more values than a byte has is cut into so many equally full bins
SAMPLE = 10_000  # values, from which the bins are set


def coded(column: pl.Series) -> NDArray:
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() > column.null_count():  # text; or numbers with spaces around them, or a decimal comma
        column = column.str.strip_chars()
        numbers = column.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if 2 * numbers.count() < column.count():  # the rarest texts share a code
        common = column.alias("value").drop_nulls().value_counts().sort(["count", "value"], descending=True)
        named = common["value"].head(MAX_CODES - 1)
        return column.cast(pl.Enum(named), strict=False).to_physical().fill_null(len(named)).to_numpy().astype(np.uint8)
    values = np.fmin(numbers.to_numpy(), np.inf)  # a gap counts as one more value, above the others
    low, high = values.min(), values.max()
    if np.isfinite([low, high]).all() and high - low < MAX_CODES and np.all(values == np.floor(values)):
        return (values - low).astype(np.uint8)
    sample = np.sort(values[:: max(len(values) // SAMPLE, 1)])
    edges = np.unique(values if len(np.unique(sample)) <= MAX_CODES else sample)[1:]
    if len(edges) < MAX_CODES:
        return np.searchsorted(edges, values, "right").astype(np.uint8)
    codes = np.zeros(len(values), np.uint8)
    for edge in np.unique(sample[np.arange(1, BINS) * len(sample) // BINS]):  # quicker than a search
        codes += values > edge
    return codes
