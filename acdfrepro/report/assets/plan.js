// A plan between two ends, each named as a state or as an observation.

/** One end's fields. Its `state` is null until they name one. */
function planEnd(id, onChange) {
  const [kind, name, hint] = ["select", "input", ".hint"].map((part) => byId(id).querySelector(part));
  const end = { state: null, setState };

  function settle(state, ...hints) {
    end.state = state;
    hint.replaceChildren(...hints);
    onChange();
  }

  function setState(state) {
    [kind.value, name.value] = ["state", state];
    settle(state);
  }

  function setObservation(observation) {
    const state = data.assignment[observation];
    settle(state, note(`This ${data.noun} has state ${state}.`));
  }

  function takeSuggestion(observation) {
    name.value = data.observations[observation];
    name.focus();
    setObservation(observation);
  }

  function readState() {
    const state = stateNumbered(name.value);
    if (state === null) settle(null, warning(`The states are numbered from 0 to ${data.nStates - 1}.`));
    else settle(state);
  }

  function readObservation() {
    const matches = matching(name.value);
    if (!matches.length) settle(null, warning(`The machine has never seen this ${data.noun}.`));
    else if ([name.value, name.value.trim()].includes(data.observations[matches[0]])) setObservation(matches[0]);
    else settle(null, chips(matches, (match) => observationButton(match, takeSuggestion), 6));
  }

  kind.onchange = name.oninput = () => {
    if (!name.value) settle(null);
    else if (kind.value === "state") readState();
    else readObservation();
  };
  return end;
}

function outcomeOf(start, goal, steps) {
  if (start === null || goal === null) return "Name a start and a goal, for the shortest known way between them.";
  if (!steps) return `No way is known from state ${start} to state ${goal}.`;
  if (!steps.length) return `No action is needed: both are state ${start}.`;
  return `The shortest known way from state ${start} to state ${goal} takes ${plural(steps.length, "action")}.`;
}

/** Shows the plan, and returns its edges. */
function showPlan(start, goal) {
  const asked = start !== null && goal !== null;
  const steps = asked ? shortestPlan(start, goal) : null;
  const doubt = asked && data.verdict === "doubtful" ? warning(" The verdict is doubtful, so this may be wrong.") : "";
  const caveat = (edge) => (edgesOf(edge.from, edge.action).length > 1 ? warning(" not always") : "");
  const step = ([place, edge]) => row(place + 1, actionLabel(edge.action), [stateButton(edge.to), caveat(edge)]);
  const slips = " This counts only the likeliest moves. As they slip, get a policy from the command acdfrepro plan.";
  byId("outcome").replaceChildren(outcomeOf(start, goal, steps), asked && data.stochastic ? warning(slips) : "", doubt);
  byId("steps").replaceChildren(steps ? table(["step", "action", "to state"], [...steps.entries()], step, 40) : "");
  return steps ?? [];
}
