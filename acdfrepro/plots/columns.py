"""A ranking of columns, as bars."""

from acdfrepro.pipeline.columns.ranking import THRESHOLD, Ranking
from acdfrepro.plots.style import BLUE, GREY, INK, Figure, grid, styled

MAX_BARS = 24


@styled
def draw_ranking(ranking: Ranking) -> Figure:
    names = list(ranking.evidence)[:MAX_BARS]
    figure, (axes,) = grid(1, 1, 1.0 + 0.22 * len(names))
    nats = [max(ranking.evidence[name], 0) for name in names]
    bars = axes.barh(range(len(names)), nats, color=[BLUE if name in ranking.columns else GREY for name in names])
    axes.bar_label(bars, [f"{value:,.0f}" for value in nats], padding=3)
    axes.axvline(THRESHOLD, color=INK, ls=":", lw=1)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set_yticks(range(len(names)), [name[:24] for name in names])
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(
        xlim=(0, 6 * max(*nats, THRESHOLD)), ylim=(len(names) - 0.4, -0.6), xlabel="evidence of being moved (nats)"
    )
    if len(ranking.evidence) > MAX_BARS:
        axes.set_title(f"the first {MAX_BARS} of {len(ranking.evidence):,} columns")
    return figure
