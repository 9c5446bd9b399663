"""The claims of the deep experiments, checked on the stored runs."""

import numpy as np
import pandas as pd

from acdfrepro.core.base import METHOD_TITLES, METHODS
from acdfrepro.experiments.claims.claim import CAVEAT, PUBLISHED, STORED, Claims, Finding
from acdfrepro.experiments.deep import COMPACT, PAPERS, between_methods_p, published_sweep, successes, table1_runs
from acdfrepro.experiments.intervals import clopper_pearson
from acdfrepro.experiments.store import published
from acdfrepro.theory import period, witness_distance
from acdfrepro.worlds import catalog

claim = Claims()

PUBLISHED_RUNS = 20


def _rates(runs: pd.DataFrame) -> tuple[pd.Series, str]:
    """The share of each method's runs that pass, and the same in words."""
    counts = successes(runs, ["method"]).reindex(METHODS)
    return counts.successes / counts.runs, "; ".join(
        f"{METHOD_TITLES[method]} passes {row.successes:.0f} of {row.runs:.0f}, "
        f"with {row.planning:.1f}% of plans on average"
        for method, row in counts.iterrows()
    )


def _as_published(runs: pd.DataFrame) -> bool:
    return (runs.source == PAPERS).all() and runs.method.value_counts().min() >= PUBLISHED_RUNS


def _maze(source: str) -> Finding:
    runs = table1_runs().query("source == @source and environment == 'maze'")
    rates, got = _rates(runs)
    return Finding(got, rates.min() >= 0.9, _as_published(runs))


def _track(source: str) -> Finding:
    runs = table1_runs().query("source == @source and environment == 'track'")
    (rates, got), p = _rates(runs), between_methods_p(runs)
    return Finding(f"{got}; p = {p:.2g}", rates["ac-state"] < 0.5 < rates["acdf"] and p < 0.05, _as_published(runs))


@claim("deep", "Table 1", "Both methods pass the planning test on the maze.", STORED, CAVEAT)
def maze_paper() -> Finding:
    """Ask that 90% of each method's stored runs of the paper's network pass. Under 20 seeds is a caveat."""
    return _maze(PAPERS)


@claim("deep", "Table 1", "ACDF mostly passes on the track; AC-State mostly fails.", STORED)
def track_paper() -> Finding:
    """Ask that most of ACDF's stored runs of the paper's network pass, that most of AC-State's fail, and that
    Fisher's test tells the two rates apart at 5%. Under 20 seeds is a caveat."""
    return _track(PAPERS)


@claim("deep", "Table 1", "Both methods pass the planning test on the maze (compact network).", STORED, CAVEAT)
def maze_compact() -> Finding:
    """Ask that 90% of each method's stored runs pass. That it is not the paper's network is a caveat."""
    return _maze(COMPACT)


@claim("deep", "Table 1", "ACDF mostly passes on the track; AC-State mostly fails (compact network).", STORED, CAVEAT)
def track_compact() -> Finding:
    """Ask of its stored runs what we ask of the paper's network on the track. The other network is a caveat."""
    return _track(COMPACT)


@claim("deep", "Appendix I.1", "The track has period 10 and witness distance 10.")
def track_shape() -> Finding:
    """Analyse its table."""
    table = catalog.get("track").transitions
    return Finding(
        f"period {period(table)}, W = {witness_distance(table)}",
        period(table) == witness_distance(table) == 10,
    )


@claim("deep", "Appendix I.6", "On the track the 99% intervals are 0.68 to 0.9997 and 0.0003 to 0.32.", PUBLISHED)
def published_intervals() -> Finding:
    """Recompute them from the runs of Table 15."""
    counts = successes(published("deep_final").query("environment == 'track'"), ["method"]).loc[["acdf", "ac-state"]]
    ends = np.column_stack(clopper_pearson(counts.successes, counts.runs, 0.99)).ravel()
    rounded = [round(float(end), digits) for end, digits in zip(ends, (2, 4, 4, 2), strict=True)]
    return Finding("{:.4f} to {:.4f}, and {:.4f} to {:.4f}".format(*ends), rounded == [0.68, 0.9997, 0.0003, 0.32])


@claim("deep", "Tables 14, 15", "The final runs use the settings that the sweep ranks first.", PUBLISHED, CAVEAT)
def chosen_settings() -> Finding:
    """Rank Tables 2-13 by the paper's rule. The label that differs may be an error of our copy."""
    best, used = (
        table.groupby(["environment", "method"])[["K", "codes"]].first()
        for table in (published_sweep(), published("deep_final"))
    )
    same = best == used
    got = (
        f"the codes agree for {same.codes.sum()} of {len(same)} and K for {same.K.sum()}; on the maze the "
        f"rule picks K = {best.K['maze'].iloc[0]}"
    )
    return Finding(got, same.codes.all(), same.K.all())
