// The flame graph and the chart in time order, on one canvas that shows the levels in sight.
import { figureOfNode, mainFigure } from "./changes.js";
import { addTip, button, byId, freshContext, reveal, revealInWindow } from "./dom.js";
import { chartedLane, layOutFlame, layOutInTime } from "./layout.js";
import { colourOf, palette } from "./palette.js";
import { choose, shownPart, snapRange, state, watch } from "./state.js";
import { marked, SELECTION, shownZoom, totals } from "./totals.js";
import { axis, data, functions, isWithin, tree } from "./trace.js";
import { laneName, sayCount, sayShare, sayWeightInFull } from "./words.js";

const LEVEL_HEIGHT = 20;
const graph = byId("graph");
const frames = byId("frames");
let levels = [];
let cursor = null; // the box that the keyboard is on

const isInTimeOrder = () => state.chart === "time" && axis.kind !== "none";

function paintLabel(context, name, box, top) {
  const width = box.right - box.left;
  if (width < 24) return;
  const fitting = Math.floor(((width - 12) / context.measureText(name).width) * name.length);
  const text = fitting >= name.length ? name : `${name.slice(0, Math.max(fitting - 1, 1))}…`;
  context.fillText(text, box.left + 5, top + LEVEL_HEIGHT / 2, width - 8);
}

function paintOutline(context, box, top) {
  context.strokeStyle = box === cursor ? palette.text : palette.match;
  context.lineWidth = 2;
  context.strokeRect(box.left + 1, top + 1, box.right - box.left - 3, LEVEL_HEIGHT - 3);
}

const hasFocus = (box) => box === cursor && graph.matches(":focus-visible");

/** Stripes tell them from one wide frame. */
function paintNarrowFrames(context, box, top) {
  const name = box.right - box.left > 80 ? sayCount(box.count, "narrow frame") : "";
  const room = name ? context.measureText(name).width + 14 : Infinity;
  const isNamed = room <= box.right - box.left;
  context.fillStyle = palette.idle;
  context.fillRect(box.left, top, box.right - box.left, LEVEL_HEIGHT - 1);
  context.fillStyle = palette.quiet;
  context.globalAlpha = 0.45;
  for (let x = 3 * Math.ceil((box.left + (isNamed ? room : 0)) / 3); x < box.right - 1; x += 3)
    context.fillRect(x, top, 1, LEVEL_HEIGHT - 1);
  context.globalAlpha = 1;
  if (isNamed) paintLabel(context, name, box, top);
  if (hasFocus(box)) paintOutline(context, box, top);
}

function paintBox(context, box, top) {
  const func = tree.func[box.node];
  const width = box.right - box.left;
  const isMatch = state.search && marked.functions[func];
  context.globalAlpha = isInTimeOrder() || isWithin(box.node, shownZoom()) ? 1 : 0.55;
  context.fillStyle = isMatch ? palette.match : state.search ? palette.idle : colourOf(box.node);
  context.fillRect(box.left, top, width > 3 ? width - 1 : width, LEVEL_HEIGHT - 1);
  context.globalAlpha = 1;
  if ((func && func === state.func) || hasFocus(box)) paintOutline(context, box, top);
  context.fillStyle = isMatch ? "#fff" : palette.text;
  paintLabel(context, functions[func].shortName, box, top);
}

function paintFrames() {
  const { context, height } = freshContext(frames);
  const top = graph.scrollTop;
  for (let depth = Math.floor(top / LEVEL_HEIGHT); depth * LEVEL_HEIGHT < top + height; depth++) {
    const y = depth * LEVEL_HEIGHT - top;
    for (const box of levels[depth] ?? []) if (box.count) paintNarrowFrames(context, box, y);
    for (const box of levels[depth] ?? []) if (!box.count) paintBox(context, box, y);
  }
}

function hintAtGraph() {
  if (!totals.whole) return "Nothing here is in the selection.";
  if (data.diff)
    return `Red has grown, and blue has shrunk, in ${mainFigure.noun}. Pale may be noise.`;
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
  byId("unzoom").hidden = !shownZoom() || isInTimeOrder();
  paintFrames();
}

function describeBox({ node, count, weight: narrowWeight }) {
  const { name, module } = functions[tree.func[node]];
  if (count > 1)
    return `${sayCount(count, "narrow frame")}\n${sayShare(narrowWeight, totals.whole)} together. The widest is ${name}`;
  const weight = totals.ofNode[node];
  const amount = data.diff
    ? figureOfNode(node).map(mainFigure.say).join(" before, ") + " after"
    : `${sayWeightInFull(weight)}, ${sayShare(weight, totals.whole)} of the selection`;
  return `${name}\n${amount}${module && `, in ${module}`}`;
}

function boxUnder(event) {
  const level = levels[Math.floor((event.offsetY + graph.scrollTop) / LEVEL_HEIGHT)];
  const near = level?.filter(
    ({ left, right }) => event.offsetX >= left - 0.5 && event.offsetX < right + 0.5,
  );
  return near?.find((box) => !box.count) ?? near?.[0];
}

function moveCursor(box) {
  cursor = box;
  byId("frame").textContent = describeBox(box).replace("\n", ": ");
  const top = tree.depth[box.node] * LEVEL_HEIGHT;
  reveal(graph, top, LEVEL_HEIGHT);
  revealInWindow(graph.getBoundingClientRect().top + top - graph.scrollTop, LEVEL_HEIGHT);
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

/** Selects a node, and zooms so that it is wide enough to read, among its neighbours if it can be. */
export function showNode(node, gesture) {
  let zoom = node;
  while (zoom && totals.ofNode[tree.parent[zoom]] <= 10 * totals.ofNode[node])
    zoom = tree.parent[zoom];
  choose({ zoom, func: tree.func[node], chart: isInTimeOrder() ? "flame" : state.chart }, gesture);
  reveal(graph, tree.depth[node] * LEVEL_HEIGHT, 3 * LEVEL_HEIGHT);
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
  if (!box || event.altKey || !(event.key === "Enter" || event.key.startsWith("Arrow"))) return;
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
  watch(["reset"], () => ([graph.scrollTop, cursor] = [0, null]));
  watch([...SELECTION, "chart", "reset"], () => (byId("frame").textContent = ""));
}
