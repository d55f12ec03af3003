// What the user has chosen. It is kept in the URL, so a link or a reload comes back to it, and
// Back undoes a step.
import { axis, data, functions, lanes, tree } from "./trace.js";

const DEFAULTS = {
  range: null, // [from, to] on the axis
  view: null, // the part of the axis that is shown
  lanes: null, // their numbers
  idle: true,
  chart: data.diff ? "after" : "flame",
  zoom: 0, // a node
  func: 0,
  search: "",
  sort: "",
};

export const state = { ...DEFAULTS };
export const shownPart = () => state.view ?? [0, axis.end];

const watchers = [];

/** Calls `react` now, and after any of those keys changes. Watchers run in the order they came. */
export function watch(keys, react) {
  watchers.push({ keys, react });
  react();
}

export function announce(changed) {
  for (const { keys, react } of watchers) if (keys.some((key) => changed.includes(key))) react();
}

/** Returns whether anything changed. */
function adopt(changes) {
  const differs = (key) => JSON.stringify(changes[key]) !== JSON.stringify(state[key]);
  const changed = Object.keys(changes).filter(differs);
  Object.assign(state, changes);
  announce(changed);
  return changed.length > 0;
}

function urlOfState() {
  const chosen = Object.entries(state).filter(([key, value]) => value !== DEFAULTS[key]);
  return `#${new URLSearchParams(chosen)}`.replaceAll("%2C", ",");
}

let lastGesture = null;
let pendingUrl = null; // browsers limit how often the URL may change, so a drag waits for a pause

function writePendingUrl() {
  if (pendingUrl) history.replaceState(null, "", pendingUrl.url);
  forgetPendingUrl();
}

function forgetPendingUrl() {
  clearTimeout(pendingUrl?.timer);
  pendingUrl = null;
}

/** Choices in a row that have one `gesture`, such as a drag, are one step of the history. */
export function choose(changes, gesture = {}) {
  if (!adopt(changes)) return;
  if (gesture === lastGesture) {
    forgetPendingUrl();
    pendingUrl = { url: urlOfState(), timer: setTimeout(writePendingUrl, 100) };
    return;
  }
  writePendingUrl();
  lastGesture = gesture;
  history.pushState(null, "", urlOfState());
}

export function chooseNothing() {
  choose(DEFAULTS);
  announce(["reset"]);
}

/** Also moves a view that does not have all of it. */
export function chooseRange(range, gesture) {
  const [from, to] = shownPart();
  if (!range || (range[0] >= from && range[1] <= to)) return choose({ range }, gesture);
  const margin = Math.max(range[1] - range[0], to - from - (range[1] - range[0])) / 2;
  choose({ range, view: snapRange(range[0] - margin, range[1] + margin) }, gesture);
}

/** Widens a range to what the data can answer exactly. An empty one is none. */
export function snapRange(from, to) {
  const grain = data.grain || 1;
  const range = [
    Math.floor(Math.max(from, 0) / grain) * grain,
    Math.ceil(Math.min(to, axis.end) / grain) * grain,
  ];
  return axis.kind !== "none" && range[0] < range[1] ? range : null;
}

function readUrl() {
  forgetPendingUrl();
  lastGesture = null;
  const given = new URLSearchParams(location.hash.slice(1));
  const numbers = (key) => given.get(key)?.split(",").map(Number) ?? [];
  const indexes = (key, count) =>
    numbers(key).filter((n) => Number.isInteger(n) && n >= 0 && n < count);
  const chosenLanes = indexes("lanes", lanes.length);
  adopt({
    range: snapRange(...numbers("range")),
    view: snapRange(...numbers("view")),
    lanes: chosenLanes.length ? chosenLanes : null,
    idle: given.get("idle") !== "false",
    chart: given.get("chart") ?? DEFAULTS.chart,
    zoom: indexes("zoom", tree.size)[0] ?? 0,
    func: indexes("func", functions.length)[0] ?? 0,
    search: given.get("search") ?? "",
    sort: given.get("sort") ?? "",
  });
}

readUrl();
addEventListener("popstate", readUrl);
