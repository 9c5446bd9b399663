"""The claims of the deep experiments, checked on the stored runs."""

from collections.abc import Callable

import numpy as np

from acdfrepro.core.base import METHOD_TITLES, METHODS
from acdfrepro.experiments.claims.claim import CAVEAT, PUBLISHED, STORED, UNTESTED, Claims, Finding
from acdfrepro.experiments.deep import COMPACT, PAPERS, published_sweep, successes, table1_runs
from acdfrepro.experiments.intervals import clopper_pearson
from acdfrepro.experiments.store import published
from acdfrepro.theory import period, witness_distance
from acdfrepro.worlds import catalog

claim = Claims()


ENOUGH_RUNS = 3  # of each method; with fewer, one unlucky seed would decide the verdict
PUBLISHED_RUNS = 20


def _table1(source: str, world: str, holds: Callable[[float, float], bool]) -> Finding:
    """`holds` is asked about AC-State's pass rate and ACDF's."""
    runs = table1_runs().query("source == @source and environment == @world")
    counts = successes(runs, ["method"]).reindex(METHODS, fill_value=0)
    got = "; ".join(
        f"{METHOD_TITLES[method]} passes {row.successes:.0f} of {row.runs:.0f}"
        + f", with {row.planning:.1f}% of plans on average" * bool(row.runs)
        for method, row in counts.iterrows()
    )
    if counts.runs.min() < ENOUGH_RUNS:
        return Finding(got, True, tested=False)
    in_full = source == PAPERS and counts.runs.min() >= PUBLISHED_RUNS
    return Finding(got, holds(*counts.successes / counts.runs), in_full)


def _both_solve_the_maze(source: str) -> Finding:
    return _table1(source, "maze", lambda ac_state, acdf: min(ac_state, acdf) >= 0.9)


def _only_acdf_solves_the_track(source: str) -> Finding:
    return _table1(source, "track", lambda ac_state, acdf: ac_state < 0.5 < acdf)


@claim("deep", "Table 1", "Both methods solve the maze.", STORED, UNTESTED)
def maze_paper() -> Finding:
    """Read the stored runs of the paper's network. Under 20 seeds is a caveat, and under 3 no test."""
    return _both_solve_the_maze(PAPERS)


@claim("deep", "Table 1", "ACDF solves the track, and AC-State rarely does.", STORED, CAVEAT)
def track_paper() -> Finding:
    """Read the stored runs of the paper's network. Under 20 seeds is a caveat, and under 3 no test."""
    return _only_acdf_solves_the_track(PAPERS)


@claim("deep", "Table 1", "Both methods solve the maze (our network).", STORED, CAVEAT)
def maze_compact() -> Finding:
    """Read the stored runs of the compact profile. That it is not the paper's network is a caveat."""
    return _both_solve_the_maze(COMPACT)


@claim("deep", "Table 1", "ACDF solves the track, and AC-State rarely does (our network).", STORED, CAVEAT)
def track_compact() -> Finding:
    """Read the stored runs of the compact profile. That it is not the paper's network is a caveat."""
    return _only_acdf_solves_the_track(COMPACT)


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
