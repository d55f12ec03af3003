// How a comparison's sides differ: in time if the runs went to their end, and otherwise in share.
import { sides } from "./totals.js";
import { data } from "./trace.js";
import { sayDuration, sayShare } from "./words.js";

/** Before and after, for a list of the totals such as "self", at a place in it. */
export function amountsOf(list, index) {
  const scale = (side) => (data.diff.byTime ? data.diff.sides[side].time : 1);
  return sides.map((side, i) => (side[list][index] / (side.whole || 1)) * scale(i));
}

export function changeOf(list, index) {
  const [before, after] = amountsOf(list, index);
  return after - before;
}

export const sayAmount = (amount) =>
  data.diff.byTime ? sayDuration(amount, 3) : sayShare(amount, 1);

export function sayChange(change) {
  const size = data.diff.byTime
    ? sayDuration(Math.abs(change), 3)
    : (100 * Math.abs(change)).toFixed(1);
  return Number.parseFloat(size) ? `${change > 0 ? "+" : "−"}${size}` : "0";
}

const failing = new Set(data.diff?.failing);
const real = new Set(data.diff?.real);
export const verdictOn = (name) => (failing.has(name) ? "fails" : real.has(name) ? "real" : "");
