// Numbers and names as people read them.
import { axis, data } from "./trace.js";

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 9 });
const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];

export const sayNumber = (number) => GROUPED.format(number);
export const sayCount = (number, noun) => `${sayNumber(number)} ${noun}${number === 1 ? "" : "s"}`;
export const timeUnit = (ns) => TIME_UNITS.find(([least]) => ns >= least) ?? TIME_UNITS.at(-1);

export function sayShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return part && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

export function sayDuration(ns, digits = 4) {
  const [size, name] = timeUnit(ns);
  return ns ? `${sayNumber(Number((ns / size).toPrecision(digits)))} ${name}` : "0";
}

const isInTime = data.unit === "nanoseconds";
export const sayWeight = (weight) => (isInTime ? sayDuration(weight) : sayNumber(weight));

export function sayWeightInFull(weight) {
  if (isInTime) return sayDuration(weight);
  return data.unit === "samples" ? sayCount(weight, "sample") : `${sayNumber(weight)} ${data.unit}`;
}

export const sayPlace = (place) =>
  axis.kind === "time" ? sayDuration(place, 12) : sayNumber(place);
