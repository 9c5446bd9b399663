// Puts the results into words, as HTML. Every name in them comes from `Machines`, and none from the reader.
const Wording = (() => {
  "use strict";

  const FIRST_PAYMENTS = 4; // shown before the reader asks for the rest
  const MIN_LISTED = 1e-9; // nats; below it, posteriors differ only past the digits that are shown

  const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
  const verdict = (isGood, text) => `<b class="${isGood ? "good" : "bad"}">${text}</b>`;
  const named = (machine, state) => `<b>${machine.names[state]}</b>`;
  const percent = (chance) => `${Number((100 * chance).toPrecision(4))}%`;

  // A small cost must not look like none.
  const nats = (loss) => (loss > 0 && loss < 0.0001 ? loss.toExponential(1) : loss.toFixed(4));

  // One chip for each latent state, in the diagram's colours.
  function chips({ names }, encoder, tints = Diagram.tints(encoder)) {
    return Encoders.blocks(encoder).map((states, code) => (
      `<span class="chip" data-tint="${tints[code]}">${states.map((state) => names[state]).join(" ")}</span>`
    ));
  }

  function facts({ table }) {
    if (Graph.unreachable(table)) return "Not irreducible";
    const [D, W, period] = [Graph.diameter(table), Graph.witnessDistance(table), Graph.period(table)];
    return `Diameter D = ${D}, period ${period}, W = ${W}`;
  }

  function disconnection(machine) {
    const [from, to] = Graph.unreachable(machine.table).map((state) => named(machine, state));
    return `${verdict(false, "Not irreducible.")} No walk leads from ${from} to ${to}. Both methods assume
      that every state can reach every other, so there are no losses to show. Rewire an arrow to connect
      them, or restore the machine.`;
  }

  function hint({ machine, encoder, tool, picked, action }) {
    const actionName = Machines.ACTIONS[action];
    if (picked === null) {
      return {
        merge: "Pick two states to merge them. Pick one state twice to unmerge it.",
        witness: "Pick two states to look for their witness.",
        rewire: `Pick a state, and then the state to which ${actionName} should lead. A machine may have
          ${Machines.MIN_STATES} to ${Machines.MAX_STATES} states.`,
      }[tool];
    }
    const name = named(machine, picked);
    const isMerged = Encoders.blocks(encoder)[encoder[picked]].length > 1;
    return {
      merge: `Now pick a state to merge with ${name}, or ${name} again to ${isMerged ? "unmerge it" : "cancel"}.`,
      witness: `You picked ${name}. Now pick the second state.`,
      rewire: `Now pick where ${actionName} should lead from ${name}.`,
    }[tool];
  }

  const loss = (value) => `<span class="number">${nats(value)}</span> nats`;

  const glance = (title, value, isGood, [good, bad]) => (
    `<div class="box grow">${title} <b>${nats(value)}</b><br>${verdict(isGood, isGood ? good : bad)}</div>`
  );

  function inverseVerdict({ machine, encoder }, payments) {
    if (payments.length) {
      const excess = Losses.sum(payments.map((payment) => payment.cost));
      const above = verdict(false, `${nats(excess)} above the least.`);
      return `${above} The shortest gap at which the merge raises the loss is ${payments[0].gap}.`;
    }
    const least = verdict(true, "The least possible.");
    if (Encoders.size(encoder) === encoder.length) return `${least} Nothing is merged.`;
    const [caught] = Losses.payments(machine.table, encoder, Scene.MAX_K);
    if (caught) return `${least} This loss does not notice the merge yet. It would at K&nbsp;=&nbsp;${caught.gap}.`;
    return `${least} This loss does not notice the merge at any K up to ${Scene.MAX_K}.`;
  }

  // Actions that conflict in the same way share a line.
  function forwardVerdict({ machine, encoder }, conflicts) {
    if (!conflicts.length) {
      return `${verdict(true, "Deterministic.")} The latent state and the action determine the next latent state.`;
    }
    const chip = chips(machine, encoder);
    const lines = new Map();
    for (const { code, action, nextCodes } of conflicts) {
      const fork = `from ${chip[code]} to ${nextCodes.map((next) => chip[next]).join(" or ")}`;
      lines.set(fork, [...(lines.get(fork) ?? []), Machines.ACTIONS[action]]);
    }
    const items = [...lines].map(([fork, actions]) => `<li>${actions.join(", ")}: ${fork}</li>`);
    return `${verdict(false, "Not deterministic")} (dashed arrows): <ul>${items.join("")}</ul>`;
  }

  function quality({ table }, encoder) {
    if (Encoders.size(encoder) === encoder.length) return verdict(true, "the true states");
    if (Losses.conflicts(table, encoder).length) return verdict(false, "not deterministic");
    if (Graph.mergesWitnessedStates(table, encoder)) return verdict(false, "wrong: it merges states that have a witness");
    return verdict(true, "valid: it drops only an exogenous clock");
  }

  // `shown` is the index of the tie to describe.
  function choice(machine, ties, shown) {
    const encoder = ties[shown];
    const size = count(Encoders.size(encoder), "latent state");
    const tie = ties.length > 1 ? ` <span class="quiet">(tie ${shown + 1} of ${ties.length})</span>` : "";
    return `${chips(machine, encoder, []).join(" ")}<br>${size}, ${quality(machine, encoder)}${tie}`;
  }

  function paymentTable({ machine, showsAllPayments }, payments) {
    if (!payments.length) return "Nowhere. At each gap, pairs that look alike have equal posteriors.";
    const pairText = ({ start, end, posterior }) =>
      `<span class="pair">${named(machine, start)} to ${named(machine, end)}: ${percent(posterior[0])} L</span>`;
    const asked = showsAllPayments ? payments : payments.slice(0, FIRST_PAYMENTS);
    const listed = asked.filter(({ cost }) => cost >= MIN_LISTED);
    const tiny = asked.length - listed.length;
    const rows = listed.map(({ gap, pairs, cost }) => (
      `<tr><td>${gap}</td><td>${pairs.map(pairText).join(" ")}</td><td>${nats(cost)}</td></tr>`
    ));
    return `<table><thead><tr><th>Gap</th><th>Pairs that look alike, and their posteriors</th>
      <th>Nats</th></tr></thead><tbody>${rows.join("")}</tbody></table>
      ${tiny ? `And ${tiny} more, each under ${MIN_LISTED} nats.` : ""}`;
  }

  function witnessSummary({ machine, witness, K }) {
    const [u, v] = witness.ends.map((state) => named(machine, state));
    if (!witness.paths) {
      const reason = Graph.unreachable(machine.table) ? "No state reaches both in the same number of steps."
        : `The machine has period ${Graph.period(machine.table)}, and the two states lie in different cyclic classes. So
          no state reaches both in the same number of steps.`;
      return `${u} and ${v} have no witness. ${reason}`;
    }
    const W = witness.paths[0].length;
    return `W(${u}, ${v}) = ${W}, ${W <= K ? "within" : "longer than"} the horizon K. The witness is
      ${named(machine, witness.paths[0][0].from)}: it reaches both states in exactly ${count(W, "step")}.`;
  }

  // Both paths in full, with the steps still to come in grey.
  function witnessPaths({ machine, witness: { paths, step } }) {
    return paths.map((path, index) => {
      const moves = path.map(({ action, to }, at) => (
        `<span class="move ${at < step ? "" : "quiet"}"><small>${Machines.ACTIONS[action]}</small>
          ${at < step ? named(machine, to) : machine.names[to]}</span>`
      ));
      return `<div class="path ${["first", "second"][index]}">${named(machine, path[0].from)} ${moves.join(" ")}</div>`;
    }).join("");
  }

  function witnessStep({ machine, witness: { paths, step } }, walkers) {
    const [first, second] = walkers.map((state) => named(machine, state));
    return `Step ${step} of ${paths[0].length}: ${step ? `at ${first} and ${second}` : `both at ${first}`}`;
  }

  return {
    FIRST_PAYMENTS, chips, choice, count, disconnection, facts, forwardVerdict, glance, hint, inverseVerdict, loss,
    paymentTable, witnessPaths, witnessStep, witnessSummary,
  };
})();
