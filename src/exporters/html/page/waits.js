// What the selected threads wait for. The holder's name leads to its thread.
import { button, byId, element } from "./dom.js";
import { choose, state, watch } from "./state.js";
import { SELECTION, totals } from "./totals.js";
import { data, lanes, lanesOf, QUEUED, rows, WAITING } from "./trace.js";
import { laneName, sayCount, sayShare, threadName } from "./words.js";

const MOST_WAITS_LISTED = 50;
const MINOR_WAIT = 0.02; // of what is not idle

/** After the verb: what goes before an object, and what stands in for none. */
const WAIT_PHRASES = {
  lock: [" for ", " for a lock"],
  condition: [" on ", " on a condition"],
  sleep: [" on ", ""],
  poll: [" for an event on ", " for an event"],
  read: [" to read ", " to read"],
  write: [" to write to ", " to write"],
  disk: [" for the disk, on ", " for the disk"],
  child: [" for ", " for a child"],
  other: [" on ", ""],
};

const waitOf = (row) => data.waits[rows.wait[row] - 1];
const inputOf = (row) => lanes[rows.lane[row]].input;

/** Such as "waits in f for mutex 0x40". */
function sayActivity(row, where, isPlural = false) {
  const place = where ? ` in ${where}` : "";
  const wait = waitOf(row);
  if (!rows.state[row]) return `is${place || " busy"}`;
  const verb = (wait?.kind === "sleep" ? "sleep" : "wait") + (isPlural ? "" : "s");
  if (!wait) return verb + place + (rows.state[row] === QUEUED ? " for a processor" : "");
  const [beforeObject, withoutObject] = WAIT_PHRASES[wait.kind];
  return verb + place + (wait.object ? beforeObject + wait.object : withoutObject);
}

/** Empty for a thread that runs, or that does not say. */
export function describeState(row) {
  if (!rows.state[row]) return "";
  const holder = waitOf(row)?.holder;
  const held = holder === undefined ? "" : `, which ${threadName(inputOf(row), holder)} holds`;
  return sayActivity(row, "") + held;
}

/** By what they wait for and who holds it; or, if nobody does, by where they wait. */
function groupWaits() {
  const groups = new Map();
  totals.ofRow.forEach((weight, row) => {
    const wait = weight && rows.state[row] === WAITING && waitOf(row);
    if (!wait) return;
    const place = wait.holder ?? wait.where;
    const key = JSON.stringify([inputOf(row), wait.kind, wait.object, place, rows.idle[row]]);
    if (!groups.has(key)) groups.set(key, { row, weight: 0, waiters: new Set(), deadlock: false });
    const group = groups.get(key);
    if (weight > totals.ofRow[group.row]) group.row = row;
    group.weight += weight;
    group.waiters.add(rows.lane[row]);
    group.deadlock ||= Boolean(wait.deadlock);
  });
  return [...groups.values()].sort(
    (a, b) => b.deadlock - a.deadlock || rows.idle[a.row] - rows.idle[b.row] || b.weight - a.weight,
  );
}

function makeLaneLink(className, text, numbers) {
  if (!numbers.length) return text;
  return button(`plain ${className}`, text, () => {
    choose({ lanes: numbers.sort((a, b) => a - b), zoom: 0 });
    byId("waits").focus({ preventScroll: true });
  });
}

function describeHolder(row) {
  const { holder, holderRow, holderWhere } = waitOf(row);
  if (holder === undefined) return [];
  const numbers = holderRow === undefined ? lanesOf(inputOf(row), holder) : [rows.lane[holderRow]];
  const link = makeLaneLink("holder", threadName(inputOf(row), holder), numbers);
  return [
    " that ",
    link,
    " holds",
    holderRow === undefined ? "" : `, which mostly ${sayActivity(holderRow, holderWhere)}`,
  ];
}

function makeWaitRow({ row, weight, waiters, deadlock }) {
  const isPlural = waiters.size > 1;
  const who = isPlural ? sayCount(waiters.size, "thread") : laneName(lanes[rows.lane[row]]);
  const share = element("span", "share", sayShare(weight, totals.whole));
  share.style.setProperty("--share", `${(100 * weight) / totals.whole}%`);
  const sentence = element(
    "span",
    "name",
    deadlock ? element("b", "fault", "Deadlock: ") : "",
    makeLaneLink("waiters", who, [...waiters]),
    ` ${sayActivity(row, waitOf(row).where, isPlural)}`,
    ...describeHolder(row),
  );
  return element("div", rows.idle[row] ? "row quiet" : "row", share, sentence);
}

/** Idle and minor waits are listed only for threads that were asked about. */
export function showWaits() {
  if (!data.waits.length) return;
  watch(SELECTION, () => {
    const busy = totals.ofRow.reduce((sum, weight, row) => sum + (rows.idle[row] ? 0 : weight), 0);
    const groups = groupWaits().filter(
      ({ row, weight, deadlock }) =>
        state.lanes || deadlock || (!rows.idle[row] && weight >= MINOR_WAIT * busy),
    );
    const unlisted = groups.length - MOST_WAITS_LISTED;
    byId("waits-section").hidden = !groups.length;
    byId("waits").replaceChildren(
      ...groups.slice(0, MOST_WAITS_LISTED).map(makeWaitRow),
      unlisted > 0 ? element("p", "quiet", `and ${sayCount(unlisted, "more wait")}`) : "",
    );
  });
}
