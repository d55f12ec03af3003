// What the user has chosen. It is kept in the URL, so a link or a reload comes back to it.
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

function adopt(changes) {
  const changed = Object.keys(changes).filter((key) => String(changes[key]) !== String(state[key]));
  Object.assign(state, changes);
  announce(changed);
}

/** Browsers limit how often the URL may change, so a drag is written once it pauses. */
let pendingUrl;

function writeUrl() {
  const chosen = Object.entries(state).filter(([key, value]) => value !== DEFAULTS[key]);
  history.replaceState(null, "", `#${new URLSearchParams(chosen)}`.replaceAll("%2C", ","));
}

export function choose(changes) {
  adopt(changes);
  clearTimeout(pendingUrl);
  pendingUrl = setTimeout(writeUrl, 100);
}

export const chooseNothing = () => choose(DEFAULTS);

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
addEventListener("hashchange", readUrl);
