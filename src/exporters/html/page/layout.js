// Where frames go. Each layout gives a list of boxes for each depth, from left to right.
import { shownPart, state } from "./state.js";
import { isRowShown, marked, shownZoom, totals } from "./totals.js";
import { data, isWithin, lanes, rows, spans, tree } from "./trace.js";

const NARROWEST = 1;

function addBox(levels, node, left, right) {
  const box = { node, left, right, count: 0, weight: 0 }; // the last two are of narrow frames
  (levels[tree.depth[node]] ??= []).push(box);
  return box;
}

/** Neighbours too narrow to draw share a box, whose node is the widest of them. */
function addNarrowFrame(levels, runs, node, left, right) {
  const depth = tree.depth[node];
  if (!runs[depth] || left - runs[depth].right >= NARROWEST / 2)
    runs[depth] = addBox(levels, node, left, right);
  const run = runs[depth];
  if (totals.ofNode[node] > totals.ofNode[run.node]) run.node = node;
  run.right = right;
  run.count++;
  run.weight += totals.ofNode[node];
}

/** A match that is too narrow to draw is drawn all the same. */
export function layOutFlame(width) {
  const zoom = shownZoom();
  const scale = width / totals.ofNode[zoom];
  const levels = [];
  if (!Number.isFinite(scale)) return levels;
  for (let node = zoom; node;) addBox(levels, (node = tree.parent[node]), 0, width);
  const [edges, runs, matchEdges] = [[], [], []]; // for each depth
  for (
    let node = zoom;
    node < tree.end[zoom];
    node = totals.ofNode[node] ? node + 1 : tree.end[node]
  ) {
    if (!totals.ofNode[node]) continue;
    const depth = tree.depth[node];
    const left = (edges[depth + 1] = edges[depth] ?? 0);
    const right = (edges[depth] = left + totals.ofNode[node] * scale);
    const isMatch = state.search && marked.functions[tree.func[node]];
    if (right - left >= NARROWEST || (isMatch && left >= (matchEdges[depth] ?? 0))) {
      const box = addBox(levels, node, left, Math.max(right, left + (isMatch ? 2 : 0)));
      if (isMatch) box.left = Math.min(left, width - 2);
      matchEdges[depth] = box.right - NARROWEST / 2;
    } else addNarrowFrame(levels, runs, node, left, right);
  }
  const isVisible = (box) => !box.count || box.right - box.left >= NARROWEST / 2;
  const visible = Array.from(levels, (level = []) => level.filter(isVisible));
  return visible.slice(0, visible.findLastIndex((level) => level.length) + 1);
}

/** The lane that has most of the selection. */
export function chartedLane() {
  const weights = new Float64Array(lanes.length);
  totals.ofRow.forEach(
    (weight, row) => (weights[rows.lane[row]] += rows.idle[row] ? weight / 1e3 : weight),
  );
  return lanes[weights.indexOf(Math.max(...weights))];
}

/** The span that each column of pixels shows, or -1. Those of one bucket share it by weight. */
function spansByColumn(lane, width) {
  const [from, to] = state.range ?? shownPart();
  const scale = width / (to - from);
  const columns = new Int32Array(width).fill(-1);
  for (let i = lane.first, next; i < lane.last && spans.start[i] < to; i = next) {
    let whole = spans.weight[i];
    for (
      next = i + 1;
      data.grain && next < lane.last && spans.start[next] === spans.start[i];
      next++
    ) {
      whole += spans.weight[next];
    }
    let left = (spans.start[i] - from) * scale;
    for (let span = i; span < next; span++) {
      const right =
        left + spans.length[span] * scale * (data.grain ? spans.weight[span] / whole : 1);
      if (right > 0 && isRowShown(spans.row[span]))
        columns.fill(span, Math.max(Math.round(left), 0), Math.round(right));
      left = right;
    }
  }
  return columns;
}

export function layOutInTime(width) {
  const levels = [];
  const lane = chartedLane();
  const open = [];
  const columns = lane ? spansByColumn(lane, width) : [];
  columns.forEach((span, x) => {
    const node = span < 0 ? -1 : rows.node[spans.row[span]];
    while (open.length && !isWithin(node, open.at(-1).node)) open.pop().right = x;
    const opened = [];
    for (let at = node; at >= 0 && tree.depth[at] >= open.length; at = at ? tree.parent[at] : -1)
      opened.push(at);
    for (const each of opened.reverse()) open.push(addBox(levels, each, x, width));
  });
  return levels;
}
