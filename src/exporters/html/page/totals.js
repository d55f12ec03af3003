// Adds up the selection, by the same rules as `tracemill report`.
import { comparable, searchFor } from "./names.js";
import { state, watch } from "./state.js";
import { calls, data, functions, lanes, rows, spans, tree } from "./trace.js";

export const SELECTION = ["range", "lanes", "idle"];

const nodesOfFunction = functions.map(() => []);
tree.func.forEach((func, node) => nodesOfFunction[func].push(node));

/** Of a function's nodes, those that are not below another: recursion counts once. */
function outermost(nodes) {
  let coveredUntil = 0;
  return nodes.filter((node) => node >= coveredUntil && (coveredUntil = tree.end[node]));
}
const outermostNodes = nodesOfFunction.map(outermost);

export const isRowShown = (row) => state.idle || !rows.idle[row];

function weighRows(chosenLanes) {
  const { row, start, count, step, weight } = spans;
  const [from, to] = state.range ?? [0, Infinity];
  const unitsBefore = (i, time) => {
    if (time <= start[i]) return 0;
    return step[i] ? Math.min(count[i], Math.ceil((time - start[i]) / step[i])) : count[i];
  };
  const weights = new Float64Array(rows.size);
  for (const { first, last } of chosenLanes) {
    for (let i = first; i < last && start[i] < to; i++) {
      weights[row[i]] += (unitsBefore(i, to) - unitsBefore(i, from)) * weight[i];
    }
  }
  return weights.map((sum, index) => (isRowShown(index) ? sum : 0));
}

function weigh(chosenLanes) {
  const ofRow = weighRows(chosenLanes);
  const ofNode = new Float64Array(tree.size);
  const self = new Float64Array(functions.length);
  ofRow.forEach((weight, row) => {
    ofNode[rows.node[row]] += weight;
    self[tree.func[rows.node[row]]] += weight;
  });
  for (let node = tree.size - 1; node; node--) ofNode[tree.parent[node]] += ofNode[node];
  const total = Float64Array.from(outermostNodes, (nodes) =>
    nodes.reduce((sum, node) => sum + ofNode[node], 0),
  );
  return { ofRow, ofNode, self, total, whole: ofNode[0] };
}

/** A call is cut to the range. Null if calls are known only as sums, which cannot be cut. */
function weighCalls() {
  if (!calls || (state.range && !calls.start)) return null;
  const [from, to] = state.range ?? [0, Infinity];
  const chosenLanes = state.lanes && new Set(state.lanes);
  const [count, length, longest] = [0, 0, 0].map(() => new Float64Array(functions.length));
  calls.row.forEach((row, i) => {
    const start = calls.start?.[i] ?? 0;
    const inside = Math.min(start + calls.length[i], to) - Math.max(start, from);
    if (inside < 0 || start >= to || chosenLanes?.has(rows.lane[row]) === false) return;
    const func = tree.func[rows.node[row]];
    count[func] += calls.count?.[i] ?? 1;
    length[func] += inside;
    longest[func] = Math.max(longest[func], calls.longest?.[i] ?? inside);
  });
  return { count, longest, mean: length.map((sum, func) => Math.floor(sum / count[func]) || 0) };
}

/** In a comparison, each side is an input. */
export const sides =
  data.diff && [0, 1].map((side) => weigh(lanes.filter((lane) => lane.input === side)));

export const totals = {};
if (sides) {
  watch(["chart"], () => Object.assign(totals, sides[state.chart === "before" ? 0 : 1]));
} else {
  watch(SELECTION, () =>
    Object.assign(totals, weigh(state.lanes?.map((lane) => lanes[lane]) ?? lanes), {
      calls: weighCalls(),
    }),
  );
}

/** Pairs of a function and its weight, heaviest first. A stack counts once for each. */
function sumBy(nodes, functionOf, side) {
  const groups = Map.groupBy(
    nodes.sort((a, b) => a - b),
    functionOf,
  );
  groups.delete(0);
  const weightOf = (group) => outermost(group).reduce((sum, node) => sum + side.ofNode[node], 0);
  return heaviestFirst([...groups].map(([func, group]) => [func, weightOf(group)]));
}

const heaviestFirst = (pairs) => pairs.filter(([, weight]) => weight).sort((a, b) => b[1] - a[1]);

function childrenOf(node) {
  const children = [];
  for (let child = node + 1; child < tree.end[node]; child = tree.end[child]) children.push(child);
  return children;
}

export const callersOf = (func, side = totals) =>
  sumBy([...nodesOfFunction[func]], (node) => tree.func[tree.parent[node]], side);
export const calleesOf = (func, side = totals) =>
  sumBy(nodesOfFunction[func].flatMap(childrenOf), (node) => tree.func[node], side);

/** The zoom is kept for a later selection, but does not apply to one that lacks its frame. */
export const shownZoom = () => (totals.ofNode[state.zoom] ? state.zoom : 0);

/** Pairs of a source line and the function's own weight on it. */
export function linesOf(func) {
  const weights = new Map();
  rows.line.forEach((line, row) => {
    if (line && tree.func[rows.node[row]] === func)
      weights.set(line, (weights.get(line) ?? 0) + totals.ofRow[row]);
  });
  return heaviestFirst([...weights]).map(([line, weight]) => [data.lines[line - 1], weight]);
}

/** The functions that fit the search, or else the chosen one; and the nodes in or below them. */
export const marked = {};
const searchedTexts = functions.map(({ name, shortName, otherNames }) =>
  comparable(`${name}\n${shortName}\n${otherNames}`),
);
watch(["search", "func"], () => {
  const isFound = searchFor(state.search);
  const fits = (text, func) => func > 0 && (state.search ? isFound(text) : func === state.func);
  marked.functions = Uint8Array.from(searchedTexts, fits);
  marked.nodes = new Uint8Array(tree.size);
  for (let node = 1; node < tree.size; node++) {
    marked.nodes[node] = marked.functions[tree.func[node]] | marked.nodes[tree.parent[node]];
  }
});
