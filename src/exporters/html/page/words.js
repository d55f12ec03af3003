// Numbers and names as people read them.
import { axis, data, functions, lanes, lanesOf, tree } from "./trace.js";

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 9 });
const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];

export const sayNumber = (number) => GROUPED.format(number).replace("-", "−");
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

/** A stack by the program's own functions, innermost first. */
export function pathOf(leaf) {
  const names = [];
  for (let node = leaf; node && names.length < 8; node = tree.parent[node]) {
    const { shortName, isRuntime } = functions[tree.func[node]];
    const isCalledByProgram = !functions[tree.func[tree.parent[node]]].isRuntime;
    if (!isRuntime || (!names.length && isCalledByProgram)) names.push(shortName);
  }
  return names.join(" < ") || functions[tree.func[leaf]].name;
}

export const laneName = (lane) => lane.name ?? "all samples";

/** It may have no lane, if it has no samples. */
export function threadName(input, tid) {
  const [lane] = lanesOf(input, tid);
  return lane === undefined ? `thread ${tid}` : laneName(lanes[lane]);
}

export const sayPlace = (place) =>
  axis.kind === "time" ? sayDuration(place, 12) : sayNumber(place);

export const sayStretch = (time, length) =>
  length ? `${sayPlace(time)} to ${sayPlace(time + length)}` : sayPlace(time);

export const sayFinding = ({ file, input, tid, time, length, text }) =>
  [
    file,
    tid !== undefined && threadName(input, tid),
    time !== undefined && sayStretch(time, length),
    text,
  ]
    .filter(Boolean)
    .join(": ");
