"""An analysis in plain words."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from acdfrepro.base import METHOD_TITLES, plural

if TYPE_CHECKING:
    from acdfrepro.theory.analysis import Analysis


def explain(result: "Analysis") -> str:
    paragraphs = [_graph(result), _gaps(result), _representations(result)]
    paragraphs += [_method(result, method) for method in result.min_k or ()]
    paragraphs += [iter([f"Left out: {reason}."]) for reason in result.left_out]
    return "\n\n".join(filter(None, (" ".join(sentences) for sentences in paragraphs)))


def _some(items: Sequence[str], most: int = 12, separator: str = ", ") -> str:
    more = f"{separator}... ({len(items):,} in all)" if len(items) > most else ""
    return separator.join(items[:most]) + more


def _sets(blocks: list[list[str]]) -> str:
    return _some(["{" + _some(block, 14) + "}" for block in blocks], 14, " ")


def _graph(result: "Analysis") -> Iterator[str]:
    yield f"The table has {plural(len(result.state_names), 'state')} and {plural(len(result.action_names), 'action')}."
    if result.cyclic_classes:
        yield f"Its diameter is D = {result.diameter}."
        if result.period == 1:
            yield "It is aperiodic."
        else:
            yield f"It has period {result.period}, with the cyclic classes {_sets(result.cyclic_classes)}."
    yield f"The largest finite witness distance is W = {result.witness_distance}."
    if result.witness:
        (a, b), (first, second) = result.witness["pair"], result.witness["paths"]
        yield (
            f"From state {result.witness['state']}, the actions {_some(first, 20, ' ')} lead to {a} and the actions "
            f"{_some(second, 20, ' ')} lead to {b}; no shorter paths of equal length from one state do."
        )
    if result.forward_margin is not None:
        yield (
            f"For learning without actions, the forward margin is {result.forward_margin:.3g} and the contrastive "
            f"margin {result.contrastive_margin:.3g}."
        )


def _gaps(result: "Analysis") -> Iterator[str]:
    if result.terminal_states:
        yield f"Terminal states, which the data never leaves: {_some(result.terminal_states)}."
    unseen = [f"({state}, {action})" for state, action in result.unseen_edges if state not in result.terminal_states]
    if unseen:
        yield f"Unseen edges, as (state, action): {_some(unseen)}."
    if result.unseen_edges:
        yield "The figures above use only the edges that were seen."


def _representations(result: "Analysis") -> Iterator[str]:
    if not (result.minimal_representations and result.recurrent_classes and result.minimal_states):
        return
    count = len(result.minimal_representations)
    yield (
        f"A minimal representation has {plural(result.minimal_states, 'state')}: "
        f"{_sets(result.minimal_representations[0])}."
    )
    if result.minimal_states < len(result.state_names):
        yield "That is fewer than the table has, because part of the table is a clock that no action controls."
    yield "It is the only one." if count == 1 else f"There are {count} such representations."
    classes = len(result.recurrent_classes)
    where = (
        "the one recurrent class"
        if classes == 1
        else f"all {classes} recurrent classes, {_sets(result.recurrent_classes)}"
    )
    yield f"The losses assume infinite data over {where}; those within {result.tolerance:g} nats count as tied."


def _method(result: "Analysis", method: str) -> Iterator[str]:
    K, title = (result.min_k or {})[method], METHOD_TITLES[method]
    yield f"{title} fails at every K." if K is None else f"{title} works from K = {K}."
    if not (mistake := result.mistakes.get(method)):
        return
    when = "However large K is" if K is None else f"At K = {K - 1}"
    yield f"{when}, it can return {_sets(mistake['blocks'])}, which is wrong because {mistake['reason']}."
    if mistake["merges"]:
        yield "It merges states {} and {}:".format(*mistake["merges"])
        distance = mistake["witness_distance"]
        if distance is None:
            yield "they lie in different cyclic classes, so no first action ever decides between them."
        elif K is not None and distance >= K:
            yield f"their witness distance is {distance}, so over fewer steps no first action decides between them."
        else:
            yield "the noise hides that, since it never lets the two be told apart by a first action."
