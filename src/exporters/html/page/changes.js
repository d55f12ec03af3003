// How a comparison's sides differ. The figures and their verdicts are those that `diff` worked out.
import { sides } from "./totals.js";
import { data } from "./trace.js";
import { sayDuration, sayNumber, sayShare } from "./words.js";

const signed = (change, size) =>
  Number.parseFloat(size) ? `${change > 0 ? "+" : "−"}${size}` : "0";

/** `of` gives before and after, for "self" or "total" and a function. The function 0 is the whole. */
const shareFigure = {
  noun: "share",
  of: (list, func) =>
    ["before", "after"].map(
      (side) => (data.diff[list][side][func] ?? 0) / (data.diff.total[side][0] || 1),
    ),
  isReal: (list, func) => data.diff[list].real[func],
  say: (share) => sayShare(share, 1),
  sayChange: (change) => signed(change, (100 * Math.abs(change)).toFixed(1)),
};

export const amountFigure = {
  noun: data.diff?.hasTime ? "time" : "amount",
  of: (list, func) =>
    ["amountBefore", "amountAfter"].map((side) => data.diff[list][side][func] ?? 0),
  isReal: (list, func) => data.diff[list].amountReal[func],
  say: (amount) => (data.diff.hasTime ? sayDuration(amount) : sayNumber(Math.round(amount))),
  sayChange: (change) => signed(change, amountFigure.say(Math.abs(change))),
};

/** Those that the verdict is of. The graph shows the first. */
export const judgedFigures = [
  data.diff?.judgesAmounts && amountFigure,
  data.diff?.judgesShares && shareFigure,
].filter(Boolean);
export const [mainFigure] = judgedFigures;
export const shownFigures = [
  ...new Set([...judgedFigures, shareFigure, ...(data.diff?.showsAmounts ? [amountFigure] : [])]),
];

export function changeOf(figure, list, func) {
  const [before, after] = figure.of(list, func);
  return after - before;
}

/** A star marks a change that noise does not explain, as on the command line. */
export const sayMarkedChange = (figure, list, func) =>
  figure.sayChange(changeOf(figure, list, func)) + (figure.isReal(list, func) ? "*" : "");

export function sayPartOfWhole(change) {
  const [whole] = amountFigure.of("total", 0);
  return whole ? `${signed(change, ((100 * Math.abs(change)) / whole).toFixed(1))}%` : "";
}

/** The main figure, before and after, for a weight on each side. */
export function figureOfWeights(weights) {
  const wholes = mainFigure.of("total", 0);
  return weights.map((weight, side) => (weight / (sides[side].whole || 1)) * wholes[side]);
}

export const figureOfNode = (node) => figureOfWeights(sides.map((side) => side.ofNode[node]));

export const verdictOf = (func) => data.diff.total.verdict[func] ?? 0;
export const sayVerdict = (verdict) => ["", "undecided", "fails"][verdict];

export const hasChanged = (func) =>
  verdictOf(func) || mainFigure.isReal("self", func) || mainFigure.isReal("total", func);

/** By verdict, then what is real, and then by size, with a function before its callers. */
export function importanceOf(func) {
  const [self, total] = ["self", "total"].map((list) => changeOf(mainFigure, list, func));
  const size = Math.abs(self) + Math.abs(total) / 10 + self / 1000;
  const whole = Math.max(...mainFigure.of("total", 0)) || 1;
  return 4 * verdictOf(func) + (hasChanged(func) ? 2 : 0) + size / whole;
}
