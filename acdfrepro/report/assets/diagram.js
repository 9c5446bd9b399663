// The diagram: the whole machine as Python laid it out, or the chosen state between its neighbours.

const LONGEST_LABEL = 100; // pixels, as the layout allows for
const MAX_NEIGHBOURS = 8; // on each side; the state's tables have them all
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: "13px system-ui, sans-serif" });

function shortened(text, room) {
  if (ruler.measureText(text).width <= room) return text;
  const letters = [...text].slice(0, 40);
  while (ruler.measureText(`${letters.join("")}…`).width > room) letters.pop();
  return `${letters.join("")}…`;
}

function node(state, [x, y], radius, textSize, { chosen, steps }) {
  const planned = steps.some((step) => step.from === state || step.to === state);
  // Tab stops only at the chosen state and its neighbours, or it would take hundreds of presses to get past.
  const isNear = leaving[state].some((edge) => edge.to === chosen) || entering[state].some((edge) => edge.from === chosen);
  const tabindex = isNear || state === chosen ? 0 : -1;
  const group = svg(
    "g",
    { class: "node", "data-state": state, role: "button", tabindex, "aria-label": `state ${state}` },
    svg("circle", { cx: x, cy: y, r: radius }),
    svg("text", { x, y, "font-size": textSize }, state),
  );
  group.classList.toggle("chosen", state === chosen);
  group.classList.toggle("planned", planned);
  return group;
}

function arrowhead(points, size) {
  const [[x0, y0], [x, y]] = points.slice(-2);
  const angle = Math.atan2(y - y0, x - x0);
  const barb = (turn) => [x - size * Math.cos(angle + turn), y - size * Math.sin(angle + turn)];
  return `M${barb(0.45)} L${x},${y} L${barb(-0.45)}`;
}

function arrowLabel(text, [x, y]) {
  const width = ruler.measureText(text).width + 4;
  return [svg("rect", { x: x - width / 2, y: y - 8, width, height: 16, rx: 4 }), svg("text", { x, y }, text)];
}

/** One arrow stands for every action between two states, and names those that usually take it. */
function arrow({ from, to, points, labelAt, room = LONGEST_LABEL }, { chosen, steps }) {
  const between = leaving[from].filter((edge) => edge.to === to);
  const usual = between.filter((edge) => !edge.conflict);
  const named = usual.length || data.faintSlips ? usual : between;
  const names = (edges) => edges.map((edge) => data.actions[edge.action]).join(", ");
  const group = svg(
    "g",
    { class: "arrow", "data-from": from, "data-to": to },
    svg("title", {}, named.length ? names(named) : `a slip of ${names(between)}`),
    svg("path", { class: "shaft", d: `M${points.join(" ")}` }),
    svg("path", { d: arrowhead(points, labelAt === null ? 14 : 8) }),
    ...(labelAt && named.length ? arrowLabel(shortened(names(named), room), labelAt) : []),
  );
  group.classList.toggle("leaving", from === chosen);
  group.classList.toggle("slip", !named.length);
  group.classList.toggle("conflict", named.some((edge) => edge.conflict));
  group.classList.toggle("planned", steps.some((step) => step.from === from && step.to === to));
  return group;
}

/** The layout has only the usual moves. These are arcs for the chosen state's slips to any other state. */
function slipsFrom(from) {
  const { radius, centres, arrows } = data.diagram;
  const drawn = new Set([from, ...arrows.filter((one) => one.from === from).map((one) => one.to)]);
  return [...new Set(leaving[from].map((edge) => edge.to))].filter((to) => !drawn.has(to)).map((to) => {
    const [[x0, y0], [x1, y1]] = [centres[from], centres[to]];
    const bent = (share) => [x0 + share * (x1 - x0) - 0.35 * (y1 - y0), y0 + share * (y1 - y0) + 0.35 * (x1 - x0)];
    const isOutside = ([x, y]) => Math.hypot(x - x1, y - y1) > radius;
    return { from, to, points: curve([x0, y0], bent(0.25), bent(0.75), [x1, y1]).filter(isOutside) };
  });
}

function wholeMachine(view) {
  const { box, leastWidth, radius, numberText, centres, arrows } = data.diagram;
  const mostWidth = Math.max(leastWidth, Math.min(1.35 * box[2], (560 * box[2]) / box[3]));
  return svg(
    "svg",
    { viewBox: box.join(" "), style: `min-width: ${leastWidth}px; max-width: ${mostWidth}px` },
    ...[...(view.chosen === null ? [] : slipsFrom(view.chosen)), ...arrows].map((one) => arrow(one, view)),
    ...states.map((state) => node(state, centres[state], radius, numberText, view)),
  );
}

/** Points along the cubic Bézier curve that four points control. */
function curve(...controls) {
  return Array.from({ length: 21 }, (_, index) => {
    const t = index / 20;
    const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t ** 2 * (1 - t), t ** 3];
    return [0, 1].map((axis) => controls.reduce((sum, point, at) => sum + weights[at] * point[axis], 0));
  });
}

/** The chosen state at the origin, with those that lead to it on the left and those that it leads to on the right. */
function neighbourhood(view) {
  const { chosen } = view;
  const [radius, spacing, reach] = [20, 46, 148];
  const usualFirst = (list) => list.toSorted((a, b) => a.conflict - b.conflict);
  const others = (list, end) => [...new Set(usualFirst(list).map((edge) => edge[end]))].filter((state) => state !== chosen);
  const [before, after] = [others(entering[chosen], "from"), others(leaving[chosen], "to")];
  const half = (spacing * Math.min(Math.max(before.length, after.length, 4), MAX_NEIGHBOURS)) / 2;
  const nodeAt = (state, at) => node(state, at, radius, state < 1000 ? 16 : 12, view);

  function column(neighbours, side, caption) {
    const shown = neighbours.slice(0, MAX_NEIGHBOURS);
    const parts = shown.flatMap((state, place) => {
      const y = spacing * (place - (shown.length - 1) / 2);
      const angle = Math.atan2(y, 110);
      const rim = [side * (radius + 2) * Math.cos(angle), (radius + 2) * Math.sin(angle)];
      const bend = curve(rim, [side * 42, y / 3], [side * 30, y], [side * 66, y]);
      const outward = [...bend, [side * (reach - radius - 2), y]];
      const [from, to, points] = side > 0 ? [chosen, state, outward] : [state, chosen, outward.reverse()];
      const labelAt = [side * 88, y - 11];
      return [arrow({ from, to, points, labelAt, room: 68 }, view), nodeAt(state, [side * reach, y])];
    });
    const count = shown.length < neighbours.length ? `${shown.length} of ${number(neighbours.length)}` : shown.length;
    const heading = `${caption} ${count} other${neighbours.length === 1 ? "" : "s"}`;
    return [svg("text", { class: "note", x: side * 88, y: -half - 16 }, heading), ...parts];
  }

  const points = curve([-6, -21], [-24, -60], [24, -60], [6, -21]);
  const loop = { from: chosen, to: chosen, points, labelAt: [0, -62], room: 64 };
  return svg(
    "svg",
    { viewBox: `-172 ${-half - 28} 344 ${2 * half + 30}`, style: "max-width: 420px" },
    ...column(before, -1, "from"),
    leaving[chosen].some((edge) => edge.to === chosen) ? arrow(loop, view) : "",
    nodeAt(chosen, [0, 0]),
    ...column(after, 1, "to"),
  );
}

const wholeFits = () => data.diagram !== null && data.diagram.leastWidth <= byId("drawing").clientWidth;

function showDiagram(view) {
  const drawing = byId("drawing");
  const hadFocus = drawing.contains(document.activeElement);
  byId("explorer").classList.remove("wide");
  byId("explorer").classList.toggle("wide", view.whole && !wholeFits());
  drawing.replaceChildren(view.whole ? wholeMachine(view) : view.chosen === null ? "" : neighbourhood(view));
  const chosen = drawing.querySelector(".chosen");
  if (chosen) {
    if (hadFocus) chosen.focus({ preventScroll: true });
    const [frame, spot] = [drawing, chosen].map((element) => element.getBoundingClientRect());
    const outOfSight = spot.left < frame.left || spot.right > frame.right;
    if (outOfSight) drawing.scrollLeft += spot.left - frame.left - frame.width / 2;
  }

  byId("views").hidden = !data.diagram;
  byId("view-whole").setAttribute("aria-pressed", view.whole);
  byId("view-neighbours").setAttribute("aria-pressed", !view.whole);
  byId("key").textContent = [
    data.diagram ? "" : "The whole machine is too large or too tangled to draw legibly.",
    "Press a state to open it.",
    view.whole && !data.diagram.isLabelled ? "The actions' names and the self-loops are left out." : "",
    view.whole && !wholeFits() ? "Scroll sideways for the rest." : "",
    data.faintSlips ? `A solid arrow is an action's most frequent move. The state's tables count its ${straying}s.` : "",
    drawing.querySelector(".slip") ? "A faint dotted arrow is a slip; only the chosen state's are drawn." : "",
    drawing.querySelector(".conflict") ? "A dashed arrow is a conflict: no action usually takes it." : "",
    drawing.querySelector(".planned") ? "The plan is thick and green." : "",
  ].join(" ");
}
