// The timeline as a whole, and what is selected on it.
import { forgetReading } from "./counters.js";
import { byId, element } from "./dom.js";
import { showLanes } from "./lanes.js";
import { allowPointing } from "./plots.js";
import { showRange } from "./range.js";
import { choose, state, watch } from "./state.js";
import { SELECTION, totals } from "./totals.js";
import { axis, data, gaps, lanes, QUEUED, rows, WAITING } from "./trace.js";
import { showTracks } from "./tracks.js";
import { sayCount, sayPlace, sayWeightInFull } from "./words.js";

/** With no origin, each input counts from its own first event, which is at the axis's lead. */
function rangeOptions([from, to]) {
  const lead = axis.lead ?? 0;
  if (axis.kind !== "time" || to <= lead || (from && from < lead)) return null;
  const time = (place) =>
    (axis.origin ? `${BigInt(axis.origin) + BigInt(place)}ns` : `+${place - lead}ns`).replace(
      /000000ns$/,
      "ms",
    );
  return [...(from || axis.origin ? [`--since ${time(from)}`] : []), `--until ${time(to)}`];
}

/** An id also selects the threads that have it in other inputs. */
function threadOptions(chosen) {
  const tids = new Set(chosen.map((number) => lanes[number].tid));
  const isExact =
    lanes.filter(({ tid }) => tids.has(tid)).length === chosen.length &&
    !(data.otherLanes && data.inputs.length > 1);
  return isExact && !tids.has(undefined) && tids.size <= 8
    ? [...tids].map((tid) => `--thread ${tid}`)
    : null;
}

/** The options that select the same on the command line, if there are any. */
function sameOptions() {
  const parts = [
    state.range ? rangeOptions(state.range) : [],
    state.lanes ? threadOptions(state.lanes) : [],
    state.idle ? [] : ["--no-idle"],
  ];
  return parts.includes(null) ? "" : parts.flat().join(" ");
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
  add(rows.state.some(Boolean) ? "running" : "busy or blocked", "busy");
  if (rows.state.includes(QUEUED)) add("waiting for a processor", "queued");
  if (rows.state.some((each, row) => each === WAITING && !rows.idle[row]))
    add("blocked", "blocked");
  if (rows.idle.includes(1)) add("idle", "idle");
  add("in the chosen function", "match");
  if (gaps.size) add("missing", "fault");
  if (data.grain > 1)
    add(`Times are kept to ${sayPlace(data.grain)}, so that the page stays small.`);
  if (data.otherMarks) add(`Not drawn: ${sayCount(data.otherMarks, "mark")}.`);
  if (data.otherWaits) add(`Not described: ${sayCount(data.otherWaits, "minor wait")}.`);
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
  showRange();
  allowPointing();
  watch(["reset"], forgetReading);
}
