// The flame graph and the chart in time order, on one canvas that shows the levels in sight.
import { amountsOf, sayAmount } from "./changes.js";
import { addTip, button, byId, freshContext, reveal } from "./dom.js";
import { laneName } from "./lanes.js";
import { chartedLane, layOutFlame, layOutInTime } from "./layout.js";
import { colourOf, palette } from "./palette.js";
import { choose, shownPart, snapRange, state, watch } from "./state.js";
import { marked, SELECTION, totals } from "./totals.js";
import { axis, data, functions, isWithin, tree } from "./trace.js";
import { sayShare, sayWeightInFull } from "./words.js";

const LEVEL_HEIGHT = 20;
const graph = byId("graph");
const frames = byId("frames");
let levels = [];
let cursor = null; // the box that the keyboard is on

const isInTimeOrder = () => state.chart === "time" && axis.kind !== "none";

function paintBox(context, box, top) {
  const func = tree.func[box.node];
  const width = box.right - box.left;
  const isMatch = state.search && marked.functions[func];
  context.globalAlpha = isInTimeOrder() || isWithin(box.node, state.zoom) ? 1 : 0.55;
  context.fillStyle = isMatch ? palette.match : state.search ? palette.idle : colourOf(box.node);
  context.fillRect(box.left, top, width > 3 ? width - 1 : width, LEVEL_HEIGHT - 1);
  context.globalAlpha = 1;
  if ((func && func === state.func) || (box === cursor && graph.matches(":focus-visible"))) {
    context.strokeStyle = box === cursor ? palette.text : palette.match;
    context.lineWidth = 2;
    context.strokeRect(box.left + 1, top + 1, width - 3, LEVEL_HEIGHT - 3);
  }
  if (width < 24) return;
  const name = functions[func].shortName;
  const fitting = Math.floor(((width - 12) / context.measureText(name).width) * name.length);
  context.fillStyle = isMatch ? "#fff" : palette.text;
  const text = fitting >= name.length ? name : `${name.slice(0, Math.max(fitting - 1, 1))}…`;
  context.fillText(text, box.left + 5, top + LEVEL_HEIGHT / 2, width - 8);
}

function paintFrames() {
  const { context, height } = freshContext(frames);
  const top = graph.scrollTop;
  for (let depth = Math.floor(top / LEVEL_HEIGHT); depth * LEVEL_HEIGHT < top + height; depth++) {
    for (const box of levels[depth] ?? []) paintBox(context, box, depth * LEVEL_HEIGHT - top);
  }
}

function hintAtGraph() {
  if (!totals.ofNode[isInTimeOrder() ? 0 : state.zoom]) return "Nothing here is in the selection.";
  if (data.diff)
    return `Red has grown, and blue has shrunk, in ${data.diff.byTime ? "time" : "share"}.`;
  if (!isInTimeOrder()) return "Click a frame to zoom. Callers are above.";
  return `${laneName(chartedLane())}. Click a frame to select its time.`;
}

function layOut() {
  // The height may bring a scrollbar, which changes the width.
  for (let width = -1, tries = 0; width !== graph.clientWidth && tries < 2; tries++) {
    width = graph.clientWidth;
    levels = (isInTimeOrder() ? layOutInTime : layOutFlame)(width);
    byId("graph-height").style.height = `${levels.length * LEVEL_HEIGHT}px`;
    frames.style.height = "0";
    frames.style.height = `${graph.clientHeight}px`;
  }
  cursor =
    (cursor && levels[tree.depth[cursor.node]]?.find((box) => box.node === cursor.node)) ?? null;
  byId("graph-hint").textContent = hintAtGraph();
  byId("unzoom").hidden = !state.zoom || isInTimeOrder();
  paintFrames();
}

function describeBox({ node }) {
  const { name, module } = functions[tree.func[node]];
  const weight = totals.ofNode[node];
  const amount = data.diff
    ? amountsOf("ofNode", node).map(sayAmount).join(" before, ") + " after"
    : `${sayWeightInFull(weight)}, ${sayShare(weight, totals.whole)} of the selection`;
  return `${name}\n${amount}${module && `, in ${module}`}`;
}

function boxUnder(event) {
  const level = levels[Math.floor((event.offsetY + graph.scrollTop) / LEVEL_HEIGHT)];
  return level?.find(
    ({ left, right }) => event.offsetX >= left - 0.5 && event.offsetX < right + 0.5,
  );
}

function moveCursor(box) {
  cursor = box;
  byId("frame").textContent = describeBox(box).replace("\n", ": ");
  reveal(graph, tree.depth[box.node] * LEVEL_HEIGHT, LEVEL_HEIGHT);
  paintFrames();
}

function enterBox(box) {
  const [from, to] = state.range ?? shownPart();
  const [start, end] = [box.left, box.right].map(
    (x) => from + (x / graph.clientWidth) * (to - from),
  );
  moveCursor(box);
  choose({
    func: tree.func[box.node],
    ...(isInTimeOrder() ? { range: snapRange(start, end) } : { zoom: box.node }),
  });
}

/** Zooms so that a node is wide enough to read, among its neighbours if it can be. */
export function showNode(node) {
  let zoom = node;
  while (zoom && totals.ofNode[tree.parent[zoom]] <= 10 * totals.ofNode[node])
    zoom = tree.parent[zoom];
  choose({ zoom, chart: isInTimeOrder() ? "flame" : state.chart });
  moveCursor(levels[tree.depth[node]].find((box) => box.node === node));
}

function neighbourOf(box, key) {
  const depth = tree.depth[box.node];
  const overlaps = (other) => other.right > box.left + 0.01 && other.left < box.right - 0.01;
  if (key === "ArrowUp") return levels[depth - 1]?.find(overlaps);
  if (key === "ArrowDown") return levels[depth + 1]?.find(overlaps);
  return levels[depth][levels[depth].indexOf(box) + (key === "ArrowLeft" ? -1 : 1)];
}

function takeKey(event) {
  const box = cursor ?? levels[0]?.[0];
  if (!box || !(event.key === "Enter" || event.key.startsWith("Arrow"))) return;
  event.preventDefault();
  if (event.key === "Enter") enterBox(box);
  else moveCursor(neighbourOf(box, event.key) ?? box);
}

function showTabs() {
  const ofTrace = { flame: "Flame graph", ...(axis.kind !== "none" && { time: "In time order" }) };
  for (const [chart, name] of Object.entries(
    data.diff ? { before: "Before", after: "After" } : ofTrace,
  )) {
    const tab = button("", name, () => choose({ chart }));
    byId("charts").append(tab);
    watch(["chart"], () => (tab.ariaPressed = String(state.chart === chart)));
  }
}

export function showGraph() {
  showTabs();
  addTip(frames, (event) => (boxUnder(event) ? describeBox(boxUnder(event)) : ""));
  frames.addEventListener("click", (event) => boxUnder(event) && enterBox(boxUnder(event)));
  graph.addEventListener("keydown", takeKey);
  for (const event of ["scroll", "blur"]) graph.addEventListener(event, paintFrames);
  byId("unzoom").addEventListener("click", () => choose({ zoom: 0 }));
  watch([...SELECTION, "view", "chart", "zoom", "search", "look"], layOut);
  watch(["func"], paintFrames);
  watch([...SELECTION, "chart"], () => (byId("frame").textContent = ""));
}
