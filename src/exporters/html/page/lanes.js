// A lane for each thread, under its process and its input. A click on a name selects it.
import { button, byId, element } from "./dom.js";
import { palette } from "./palette.js";
import { makeTrack } from "./plots.js";
import { choose, state, watch } from "./state.js";
import { isRowShown, marked } from "./totals.js";
import { axis, data, functions, gaps, lanes, rows, spans, tree } from "./trace.js";
import { sayCount, sayNumber, sayWeightInFull } from "./words.js";

const LAYERS = ["match", "busy", "idle"];

/** The weight in each column of pixels, for each layer. */
function measureLoad(lane, { width, from, to, scale }) {
  const loads = LAYERS.map(() => new Float64Array(width + 1));
  for (let i = lane.first; i < lane.last && spans.start[i] < to; i++) {
    const row = spans.row[i];
    const left = (spans.start[i] - from) * scale;
    const right = left + spans.length[i] * scale;
    if (right <= 0 || !isRowShown(row)) continue;
    const load = loads[marked.nodes[rows.node[row]] ? 0 : 1 + rows.idle[row]];
    const density = (spans.count[i] * spans.weight[i]) / (right - left);
    for (let x = Math.max(Math.floor(left), 0); x < right && x < width; x++) {
      load[x] += density * (Math.min(x + 1, right) - Math.max(x, left));
    }
  }
  return loads;
}

function paintLane(lane, plot) {
  const { context, width, height, scale } = plot;
  const loads = measureLoad(lane, plot);
  const tallest = Math.max(...loads[0].map((load, x) => load + loads[1][x] + loads[2][x]));
  const full = axis.weightSpan ? 1 / scale / axis.weightSpan : tallest;
  const bottoms = new Float64Array(width).fill(height);
  LAYERS.forEach((layer, index) => {
    context.fillStyle = palette[layer];
    for (let x = 0; x < width; x++) {
      const size = loads[index][x] && Math.max((loads[index][x] / full) * height, 1);
      context.fillRect(x, (bottoms[x] -= size), 1, size);
    }
  });
  context.fillStyle = palette.fault;
  for (let i = 0; i < gaps.size; i++) {
    if (gaps.input[i] !== lane.input) continue;
    context.fillRect(plot.x(gaps.time[i]), 0, Math.max(gaps.length[i] * scale, 2), 4);
  }
}

/** With no axis, a lane says where its thread mostly is, by the program's own functions. */
function describeLane(lane) {
  let [heaviest, whole] = [lane.first, 0];
  for (let i = lane.first; i < lane.last; i++) {
    whole += spans.weight[i];
    if (spans.weight[i] > spans.weight[heaviest]) heaviest = i;
  }
  const row = spans.row[heaviest];
  const names = [];
  for (let node = rows.node[row]; node && names.length < 8; node = tree.parent[node]) {
    const { shortName, isRuntime } = functions[tree.func[node]];
    const isCalledByProgram = !functions[tree.func[tree.parent[node]]].isRuntime;
    if (!isRuntime || (!names.length && isCalledByProgram)) names.push(shortName);
  }
  if (!names.length) names.push(functions[tree.func[rows.node[row]]].name);
  const amount = whole === 1 ? "" : `${sayWeightInFull(whole)}, most in `;
  return element("span", `plain ${rows.idle[row] ? "quiet" : ""}`, amount + names.join(" < "));
}

const selectors = [];

/** With Ctrl or Shift, it adds to the selection or takes from it. */
function makeSelector(name, numbers) {
  const made = button("plain", name, (event) => {
    const adds = event.ctrlKey || event.metaKey || event.shiftKey;
    const others = state.lanes?.filter((number) => !numbers.includes(number)) ?? [];
    const wasChosen = made.ariaPressed === "true" && (adds || !others.length);
    const chosen = [...(adds ? others : []), ...(wasChosen ? [] : numbers)];
    choose({ lanes: chosen.length ? chosen.sort((a, b) => a - b) : null });
  });
  made.title = name;
  selectors.push({ made, numbers });
  return made;
}

function inputName(number) {
  const input = data.inputs.find((each) => each.number === number);
  if (!input) return "Other inputs";
  const missing = input.missing ? `, ${sayNumber(input.missing)} missing` : "";
  return `${input.name || `Input ${number + 1}`}: ${sayCount(input.samples, "sample")}${missing}`;
}

export const laneName = (lane) => lane.name ?? "all samples";

function addLane(number) {
  const lane = lanes[number];
  const name = makeSelector(laneName(lane), [number]);
  byId("lanes").append(
    axis.kind === "none"
      ? element("div", "track lane", name, describeLane(lane))
      : makeTrack("lane", name, (plot) => paintLane(lane, plot)),
  );
}

/** A heading is worth its line only if there are several, and some have more than one lane. */
function addGroups(numbers, key, nameOf, addMembers) {
  const groups = Map.groupBy(numbers, (number) => lanes[number][key]);
  const hasHeadings = groups.size > 1 && (key === "input" || groups.size < numbers.length);
  for (const [value, members] of groups) {
    if (hasHeadings)
      byId("lanes").append(element("div", "track group", makeSelector(nameOf(value), members)));
    addMembers(members);
  }
}

export function showLanes() {
  addGroups([...lanes.keys()], "input", inputName, (ofInput) =>
    addGroups(
      ofInput,
      "process",
      (name) => name ?? "Other threads",
      (members) => members.forEach(addLane),
    ),
  );
  watch(["lanes"], () => {
    const chosen = new Set(state.lanes);
    for (const { made, numbers } of selectors) {
      made.ariaPressed = String(numbers.every((number) => chosen.has(number)));
      made.parentNode.classList.toggle(
        "faded",
        chosen.size > 0 && !numbers.some((number) => chosen.has(number)),
      );
    }
  });
}
