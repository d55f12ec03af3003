// The timeline as a whole, and choosing a range on it by pointer or by keyboard.
import { byId, element } from "./dom.js";
import { showLanes } from "./lanes.js";
import { placeUnder } from "./plots.js";
import { choose, shownPart, snapRange, state, watch } from "./state.js";
import { SELECTION, totals } from "./totals.js";
import { axis, data, gaps, lanes, rows } from "./trace.js";
import { showTracks } from "./tracks.js";
import { sayCount, sayPlace, sayWeightInFull, timeUnit } from "./words.js";

const SHORTEST_DRAG = 4;
const [inputScale, inputUnit] = axis.kind === "time" ? timeUnit(axis.end / 10) : [1, ""];

/** To about a pixel, so that the ends of a range are round numbers. */
function rounded(place, canvas) {
  const [from, to] = shownPart();
  const step = 10 ** Math.max(0, Math.floor(Math.log10((to - from) / canvas.clientWidth)));
  return Math.round(place / step) * step;
}

/** A browser that takes a touch for scrolling cancels it, and the range then stays as it was. */
function allowDragging() {
  const timeline = byId("timeline");
  let drag = null;
  timeline.addEventListener("pointerdown", (event) => {
    const canvas = event.target;
    if (event.button || !canvas.matches(".plot")) return;
    drag = {
      canvas,
      x: event.clientX,
      start: rounded(placeUnder(event), canvas),
      range: state.range,
    };
  });
  addEventListener("pointermove", (event) => {
    if (!drag || (!drag.hasMoved && Math.abs(event.clientX - drag.x) < SHORTEST_DRAG)) return;
    const ends = [drag.start, rounded(placeUnder(event, drag.canvas), drag.canvas)];
    drag.hasMoved = true;
    choose({ range: snapRange(Math.min(...ends), Math.max(...ends)) });
  });
  addEventListener("pointerup", () => (drag = null));
  addEventListener("pointercancel", () => {
    if (drag) choose({ range: drag.range });
    drag = null;
  });
}

function allowTyping() {
  const placeIn = (id, usual) => (byId(id).value ? Math.round(byId(id).value * inputScale) : usual);
  const take = () => choose({ range: snapRange(placeIn("from", 0), placeIn("to", axis.end)) });
  byId("from").addEventListener("change", take);
  byId("to").addEventListener("change", take);
  byId("range-unit").textContent = inputUnit;
  watch(["range"], () => {
    const [from, to] = state.range ?? [0, axis.end];
    byId("from").value = from / inputScale;
    byId("to").value = to / inputScale;
  });
}

function placeShade() {
  const plot = byId("tracks").querySelector(".plot").getBoundingClientRect();
  const left = plot.left - byId("timeline").getBoundingClientRect().left;
  Object.assign(byId("overlay").style, { left: `${left}px`, width: `${plot.width}px` });
  const [from, to] = shownPart();
  const percent = (place) => (100 * (Math.min(Math.max(place, from), to) - from)) / (to - from);
  const [start, end] = (state.range ?? [from, to]).map(percent);
  Object.assign(byId("range").style, { left: `${start}%`, width: `${end - start}%` });
  byId("range").hidden = !state.range;
}

/** The options that select the same on the command line, if there are any. */
function sameOptions() {
  const tids = state.lanes?.map((number) => lanes[number].tid) ?? [];
  const isAmbiguous =
    tids.includes(undefined) || tids.length > 8 || (tids.length && data.inputs.length > 1);
  if (isAmbiguous || (state.range && axis.kind !== "time")) return "";
  const time = (place) =>
    (axis.origin ? `${BigInt(axis.origin) + BigInt(place)}ns` : `+${place}ns`).replace(
      /000000ns$/,
      "ms",
    );
  return [
    ...(state.range ? [`--since ${time(state.range[0])} --until ${time(state.range[1])}`] : []),
    ...tids.map((tid) => `--thread ${tid}`),
    ...(state.idle ? [] : ["--no-idle"]),
  ].join(" ");
}

function describeSelection() {
  const parts = [
    sayWeightInFull(totals.whole),
    state.range && `from ${sayPlace(state.range[0])} to ${sayPlace(state.range[1])}`,
    state.lanes && `in ${sayCount(state.lanes.length, "lane")}`,
  ];
  const words = `Selected: ${parts.filter(Boolean).join(" ")}`;
  const hasSelection = state.range || state.lanes || !state.idle;
  byId("selection").replaceChildren(
    ...(hasSelection ? [words, element("code", "", sameOptions())] : []),
  );
}

function showLegend() {
  const add = (text, colour) => {
    const swatch = element("i", "swatch");
    swatch.style.background = `var(--${colour})`;
    byId("legend").append(element("span", "", colour ? swatch : "", text));
  };
  add("busy or blocked", "busy");
  if (rows.idle.includes(1)) add("idle", "idle");
  add("in the chosen function", "match");
  if (gaps.size) add("missing", "fault");
  if (data.grain > 1)
    add(`Times are kept to ${sayPlace(data.grain)}, so that the page stays small.`);
  if (data.otherMarks) add(`Not drawn: ${sayCount(data.otherMarks, "mark")}.`);
  if (data.otherCounters) add(`Not drawn: ${sayCount(data.otherCounters, "counter")}.`);
}

function allowExpanding() {
  const [list, expand] = [byId("lanes"), byId("expand")];
  expand.textContent = `All ${sayCount(lanes.length, "lane")}`;
  expand.hidden = list.scrollHeight <= list.clientHeight;
  expand.addEventListener(
    "click",
    () => (expand.ariaPressed = String(list.classList.toggle("whole"))),
  );
}

export function showTimeline() {
  const hasAxis = axis.kind !== "none";
  byId("timeline-section").hidden = Boolean(data.diff) || (!hasAxis && lanes.length < 2);
  if (byId("timeline-section").hidden) return;
  byId("timeline-title").textContent = hasAxis ? "Timeline" : "Threads";
  byId("timeline-hint").textContent =
    `${hasAxis ? "Drag to select a range. " : ""}Click a name to select it, with Ctrl to add it.`;
  byId("range-inputs").hidden = !hasAxis;
  byId("zoom-range").addEventListener("click", () => choose({ view: state.range }));
  byId("clear").addEventListener("click", () => choose({ range: null, view: null, lanes: null }));
  watch(["range", "view", "lanes"], () => {
    byId("zoom-range").hidden = !state.range || String(state.range) === String(state.view);
    byId("clear").hidden = !state.range && !state.view && !state.lanes;
  });
  watch(SELECTION, describeSelection);
  showLanes();
  allowExpanding();
  if (!hasAxis) return;
  showTracks();
  showLegend();
  allowDragging();
  allowTyping();
  watch(["range", "view", "look"], placeShade);
}
