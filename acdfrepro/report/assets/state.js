// The chosen state: its observations, where each action leads, and what leads to it.

function times(edge) {
  if (!data.stochastic) return [number(edge.count), edge.conflict ? warning(" conflict") : ""];
  const tries = edgesOf(edge.from, edge.action).reduce((sum, other) => sum + other.count, 0);
  return [`${number(edge.count)} (${Math.round((100 * edge.count) / tries)}%)`];
}

function showExamples(state) {
  const { aspect, shrink, ofState } = data.examples;
  const figure = ([index, src]) =>
    html(
      "figure",
      { style: `--aspect: ${aspect}` },
      html("img", { src, alt: `Frame ${index}, of state ${state}` }),
      html("figcaption", { class: "note" }, `frame ${index}`),
    );
  const shrunk = shrink > 1 ? ` They have 1/${shrink} of their resolution, to keep this file small.` : "";
  section(
    "examples",
    "Example frames",
    chips(ofState[state], figure),
    note(`They should agree on what you control, and differ in the rest.${shrunk}`),
  );
}

function showMembers(state) {
  const member = (observation) =>
    html("span", {}, observationLabel(observation), isThin(observation) ? warning(" thin") : "");
  section("members", plural(members[state].length, data.noun), chips(members[state], member));
}

function showLeaving(state) {
  const untried = untriedActions(state).map((action) => ({ action }));
  const outcomes = [...leaving[state], ...untried].sort((a, b) => a.action - b.action);
  const outcome = (edge) =>
    edge.count === undefined
      ? row(actionLabel(edge.action), warning("never tried"), "0")
      : row(actionLabel(edge.action), stateButton(edge.to), times(edge));
  section(
    "leaving",
    "Where each action leads",
    isTerminal(state)
      ? note("This state is terminal: the data never leaves it.")
      : table(["action", "to state", "times"], outcomes, outcome),
  );
}

function showEntering(state) {
  const arrival = (edge) => row(stateButton(edge.from), actionLabel(edge.action), times(edge));
  section(
    "entering",
    "What leads here",
    table(["from state", "action", "times"], entering[state], arrival) || note("No transition in the data does."),
  );
}

function showState(state) {
  byId("state-name").textContent = `State ${state}`;
  if (stateNumbered(byId("state-number").value) !== state) byId("state-number").value = state;
  if (data.examples) showExamples(state);
  showMembers(state);
  showLeaving(state);
  showEntering(state);
}
