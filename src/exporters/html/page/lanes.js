// A lane for each thread, under its process and its input. A click on a name selects it.
import { button, byId, element, reveal } from "./dom.js";
import { palette } from "./palette.js";
import { makeTrack } from "./plots.js";
import { choose, state, watch } from "./state.js";
import { isRowShown, marked } from "./totals.js";
import { axis, data, gaps, lanes, rows, spans } from "./trace.js";
import {
  laneName,
  pathOf,
  sayCount,
  sayNumber,
  sayPlace,
  sayStretch,
  sayWeightInFull,
} from "./words.js";
import { describeState } from "./waits.js";

const MOST_LAID_OUT = 200; // of more, the browser skips those that are out of sight
const LAYERS = ["match", "busy", "queued", "blocked", "idle"];
const HIDDEN = LAYERS.length;

function layerOf(row) {
  if (!isRowShown(row)) return HIDDEN;
  if (marked.nodes[rows.node[row]]) return 0;
  return rows.idle[row] ? LAYERS.length - 1 : 1 + rows.state[row];
}

let known = {};

/** It is worked out once for all lanes. */
function layersOfRows() {
  if (known.nodes !== marked.nodes || known.idle !== state.idle) {
    const layers = new Uint8Array(rows.size).map((_, row) => layerOf(row));
    known = { nodes: marked.nodes, idle: state.idle, layers };
  }
  return known.layers;
}

/** Each gap of that thread, or of all in its input, as its time and its length. */
function* gapsOf(lane) {
  for (let i = 0; i < gaps.size; i++) {
    if (gaps.input[i] === lane.input && (gaps.tid[i] < 0 || gaps.tid[i] === lane.tid))
      yield [gaps.time[i], gaps.length[i]];
  }
}

/** The weight in each column of pixels, for each layer. */
function measureLoad(lane, { width, from, to, scale }) {
  const { row, start, length, count, weight } = spans;
  const loads = LAYERS.map(() => new Float64Array(width + 1));
  const layerOfRow = layersOfRows();
  const sums = new Float64Array(HIDDEN + 1);
  for (let i = lane.first, next; i < lane.last && start[i] < to; i = next) {
    // In a large trace, hundreds of spans share each bucket of time.
    next = i + 1;
    while (next < lane.last && start[next] === start[i] && length[next] === length[i]) next++;
    const left = (start[i] - from) * scale;
    const right = left + length[i] * scale;
    if (right <= 0) continue;
    for (let span = i; span < next; span++) {
      sums[layerOfRow[row[span]]] += count[span] * weight[span];
    }
    for (let layer = 0; layer < LAYERS.length; layer++) {
      const density = sums[layer] / (right - left);
      for (let x = Math.max(Math.floor(left), 0); density && x < right && x < width; x++) {
        loads[layer][x] += density * (Math.min(x + 1, right) - Math.max(x, left));
      }
      sums[layer] = 0;
    }
  }
  return loads;
}

function paintLane(lane, plot) {
  const { context, width, height, scale } = plot;
  const loads = measureLoad(lane, plot);
  const tallest = Math.max(
    ...loads[0].map((_, x) => loads.reduce((sum, load) => sum + load[x], 0)),
  );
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
  for (const [time, length] of gapsOf(lane))
    context.fillRect(plot.x(time), 0, Math.max(length * scale, 2), 4);
}

function describePlace(lane, place, slack) {
  let span = -1;
  for (let i = lane.first; i < lane.last && spans.start[i] <= place; i++) {
    const isThere = place < spans.start[i] + spans.length[i] && isRowShown(spans.row[i]);
    if (isThere && (span < 0 || spans.weight[i] > spans.weight[span])) span = i;
  }
  for (const [time, length] of gapsOf(lane)) {
    if (place > time - slack && place < time + length + slack)
      return `${laneName(lane)}: samples missing from ${sayStretch(time, length)}`;
  }
  if (span < 0) return "";
  const row = spans.row[span];
  const time = sayPlace(Math.max(spans.start[span], place - (place % (axis.period || 1))));
  return [`${laneName(lane)} at ${time}`, describeState(row), pathOf(rows.node[row])]
    .filter(Boolean)
    .join("\n");
}

/** With no axis, a lane says where its thread mostly is. */
function describeLane(lane) {
  let [heaviest, whole] = [lane.first, 0];
  for (let i = lane.first; i < lane.last; i++) {
    whole += spans.weight[i];
    if (spans.weight[i] > spans.weight[heaviest]) heaviest = i;
  }
  const row = spans.row[heaviest];
  const amount = whole === 1 ? "" : `${sayWeightInFull(whole)}, most in `;
  return element("span", `plain ${rows.idle[row] ? "quiet" : ""}`, amount + pathOf(rows.node[row]));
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

function addLane(number) {
  const lane = lanes[number];
  const name = makeSelector(laneName(lane), [number]);
  byId("lanes").append(
    axis.kind === "none"
      ? element("div", "track lane", name, describeLane(lane))
      : makeTrack("lane", name, {
          paint: (plot) => paintLane(lane, plot),
          describe: (place, slack) => describePlace(lane, place, slack),
        }),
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

/** Unless one of the chosen lanes is in sight already. */
function revealChosenLane() {
  const list = byId("lanes");
  const chosen = [...list.querySelectorAll(".lane > [aria-pressed=true]")];
  const tracks = chosen.map((name) => name.parentNode);
  const isInSight = ({ offsetTop, offsetHeight }) =>
    offsetTop + offsetHeight / 2 >= list.scrollTop &&
    offsetTop + offsetHeight <= list.scrollTop + list.clientHeight;
  if (tracks.length && !tracks.some(isInSight))
    reveal(list, tracks[0].offsetTop, tracks[0].offsetHeight);
}

export function showLanes() {
  byId("lanes").classList.toggle("many", lanes.length > MOST_LAID_OUT);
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
    revealChosenLane();
  });
  watch(["reset"], () => state.lanes || (byId("lanes").scrollTop = 0));
}
