// The machine, and the questions that the page asks of it. States, actions and observations are indices.

const data = JSON.parse(document.getElementById("data").textContent);
const states = Array.from({ length: data.nStates }, (_, state) => state);
const actions = [...data.actions.keys()];
const observations = [...data.observations.keys()];
const cutOff = new Set(data.cutOff);
const thinNames = new Set(data.thin);

const straying = data.stochastic ? "slip" : "conflict";
const asEdges = (rows, conflict) => rows.map(([from, action, to, count]) => ({ from, action, to, count, conflict }));
const edges = [...asEdges(data.usual, false), ...asEdges(data.conflicts, true)].sort(
  (a, b) => a.from - b.from || a.action - b.action || a.conflict - b.conflict || b.count - a.count,
);

function byState(items, stateOf) {
  const groups = states.map(() => []);
  for (const item of items) groups[stateOf(item)].push(item);
  return groups;
}

const members = byState(observations, (observation) => data.assignment[observation]);
const leaving = byState(edges, (edge) => edge.from);
const entering = byState(edges, (edge) => edge.to);

const isThin = (observation) => thinNames.has(data.observations[observation]);
const isTerminal = (state) => leaving[state].length === 0 && !cutOff.has(state);
const edgesOf = (state, action) => leaving[state].filter((edge) => edge.action === action); // the usual one first

function untriedActions(state) {
  const tried = new Set(leaving[state].map((edge) => edge.action));
  return actions.filter((action) => !tried.has(action));
}

/** The state that a text names, or null. */
const stateNumbered = (text) => (/^\s*\d+\s*$/.test(text) && Number(text) < data.nStates ? Number(text) : null);

// NFKC joins full-width letters with plain ones, and upper case joins the two lower-case sigmas.
const folded = (text) => text.normalize("NFKC").toUpperCase();
let foldedNames;

/** The observations that contain a text: the exact match, then those that differ only in case, then the rest. */
function matching(text) {
  foldedNames ??= data.observations.map(folded);
  const wanted = folded(text);
  const rank = (index) => (data.observations[index] === text ? 0 : foldedNames[index] === wanted ? 1 : 2);
  const found = observations.filter((index) => foldedNames[index].includes(wanted)).sort((a, b) => rank(a) - rank(b));
  const bare = text.trim(); // a phone's keyboard adds a space after a word
  return found.length || !bare || bare === text ? found : matching(bare);
}

/** The edges of a shortest plan, or null. Lower actions win ties, as in `acdfrepro.plan`. */
function shortestPlan(start, goal) {
  const reachedBy = new Map([[start, null]]);
  for (const state of reachedBy.keys()) { // a map's keys serve as the queue: this also visits those that it adds
    for (const edge of leaving[state]) {
      if (!edge.conflict && !reachedBy.has(edge.to)) reachedBy.set(edge.to, edge);
    }
  }
  if (!reachedBy.has(goal)) return null;
  const steps = [];
  for (let edge = reachedBy.get(goal); edge; edge = reachedBy.get(edge.from)) steps.push(edge);
  return steps.reverse();
}
