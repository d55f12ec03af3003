// The trace, unpacked. formats/exports.md describes the data.
import { byId } from "./dom.js";

/** Controls, and what turns the direction of text, would let a name pass for another. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
const escapeCode = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

export const data = JSON.parse(byId("data").textContent, (key, value) =>
  typeof value === "string" && key !== "bytes"
    ? value.replaceAll("\t", " ").replace(UNPRINTABLE, escapeCode)
    : value,
);

async function unpack(packedTable) {
  const text = atob(packedTable.bytes);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const table = { size: packedTable.rows };
  let at = 0;
  for (const name of packedTable.columns.split(" ")) {
    const column = (table[name] = new Float64Array(packedTable.rows));
    for (let i = 0; i < packedTable.rows; i++) {
      const isNegative = bytes[at] & 1;
      let value = (bytes[at] & 127) >> 1;
      for (let scale = 64; bytes[at++] & 128; scale *= 128) value += (bytes[at] & 127) * scale;
      column[i] = isNegative ? -value - 1 : value;
    }
  }
  return table;
}

export const functions = [];
const addFunction = (name, shortName, otherNames = "", module = "", isRuntime = true) =>
  functions.push({ name, shortName: shortName || name, otherNames, module, isRuntime }) - 1;
addFunction("all");
for (let i = 0; i < data.functions.length; i += 5) addFunction(...data.functions.slice(i, i + 5));
export const LUMPED = addFunction("[smaller stacks]");

export const rows = await unpack(data.rows);
export const [QUEUED, WAITING] = [1, 2]; // a row's state, unless it runs or does not say

/** Numbers the nodes so that those below `node` run up to `end[node]`, and points the rows at them. */
function buildTree(packed) {
  const parents = [0, ...packed.parent];
  const funcs = [0, ...packed.func];
  const lumps = new Map();
  rows.node.forEach((node, row) => {
    if (!rows.lumped[row]) return;
    if (!lumps.has(node)) {
      lumps.set(node, parents.push(node) - 1);
      funcs.push(LUMPED);
    }
    rows.node[row] = lumps.get(node);
  });
  const size = parents.length;
  const [parent, func, depth, end, places, sizes, next] = Array.from(
    { length: 7 },
    () => new Int32Array(size),
  );
  sizes.fill(1);
  for (let old = size - 1; old; old--) sizes[parents[old]] += sizes[old];
  [end[0], next[0]] = [size, 1];
  for (let old = 1; old < size; old++) {
    const node = (places[old] = next[parents[old]]);
    next[parents[old]] = end[node] = node + sizes[old];
    next[old] = node + 1;
    parent[node] = places[parents[old]];
    func[node] = funcs[old];
    depth[node] = depth[parent[node]] + 1;
  }
  rows.node = rows.node.map((old) => places[old]);
  return { size, parent, func, depth, end };
}

export const tree = buildTree(await unpack(data.nodes));
export const isWithin = (node, outer) => node >= outer && node < tree.end[outer];

/** In order of lane and then of time. Each lane has those from `first` up to `last`. */
export const spans = await unpack(data.spans);
export const lanes = data.lanes.map((lane) => ({ ...lane, first: 0, last: 0 }));
if (data.otherLanes) lanes.push({ name: `${data.otherLanes} other threads`, first: 0, last: 0 });

function placeSpans() {
  const { row, start, count, step } = spans;
  for (let i = 0; i < spans.size; i++) {
    row[i] += i ? row[i - 1] : 0;
    start[i] += i ? start[i - 1] + count[i - 1] * step[i - 1] : 0;
    const lane = lanes[rows.lane[row[i]]];
    if (!lane.last) lane.first = i;
    lane.last = i + 1;
  }
  // A sample with no period is drawn as far as the next one, and the last like the one before.
  spans.length = new Float64Array(spans.size);
  for (const { first, last } of lanes) {
    for (let i = first; i < last; i++) {
      const untilNext = i + 1 < last ? start[i + 1] - start[i] : i > first && spans.length[i - 1];
      spans.length[i] = data.grain || count[i] * step[i] || untilNext || 1;
    }
  }
}
placeSpans();

export const calls = data.calls && (await unpack(data.calls));
for (let i = 1; calls?.start && i < calls.size; i++) calls.start[i] += calls.start[i - 1];

export const gaps = await unpack(data.gaps);
for (const counter of data.counters) counter.points = await unpack(counter.points);
for (const list of data.diff ? ["self", "total"] : [])
  data.diff[list] = await unpack(data.diff[list]);

/** The numbers of the lanes of a thread. It has several if it ran one program after another. */
export const lanesOf = (input, tid) =>
  [...lanes.keys()].filter((lane) => lanes[lane].input === input && lanes[lane].tid === tid);

export const axis = data.axis;
for (const { last } of lanes) {
  if (last) axis.end = Math.max(axis.end, spans.start[last - 1] + spans.length[last - 1]);
}
for (const { time = 0, length = 0 } of data.findings) axis.end = Math.max(axis.end, time + length);
for (const { points } of axis.kind === "time" ? data.counters : [])
  axis.end = Math.max(axis.end, ...points.time);
