// One function: its whole name, its callers and callees, and its source lines.
import {
  amountFigure,
  changeOf,
  figureOfWeights,
  mainFigure,
  sayMarkedChange,
  sayPartOfWhole,
  sayVerdict,
  shownFigures,
  verdictOf,
} from "./changes.js";
import { button, byId, element } from "./dom.js";
import { choose, state, watch } from "./state.js";
import { calleesOf, callersOf, linesOf, SELECTION, sides, totals } from "./totals.js";
import { data, functions } from "./trace.js";
import { sayCount, sayDuration, sayNumber, sayShare, sayWeight } from "./words.js";

const MOST_LISTED = 100;

const cell = (style, text) => element("span", style, text);

function weightCells(weight) {
  const share = cell("share", sayShare(weight, totals.whole));
  share.style.setProperty("--share", `${(100 * weight) / totals.total[state.func]}%`);
  return [share, cell("amount quiet wide", sayWeight(weight))];
}

const changeCells = ([before, after]) => [
  ...[before, after].map((value) => cell("amount quiet", mainFigure.say(value))),
  cell("amount", mainFigure.sayChange(after - before)),
];

function makeList(id, title, pairs, makeName) {
  if (!pairs.length) return [];
  const list = element("div", "list");
  list.id = id;
  for (const [item, figure] of pairs.slice(0, MOST_LISTED))
    list.append(
      element("div", "row", ...(sides ? changeCells : weightCells)(figure), makeName(item)),
    );
  if (pairs.length > MOST_LISTED)
    list.append(element("p", "quiet", `and ${sayNumber(pairs.length - MOST_LISTED)} more`));
  return [element("h3", "", title), list];
}

/** Pairs of a function and its figures before and after, the most changed first. */
function compareNeighbours(neighboursOf, func) {
  const weights = sides.map((side) => new Map(neighboursOf(func, side)));
  const size = ([, [before, after]]) => Math.abs(after - before);
  return [...new Set(weights.flatMap((side) => [...side.keys()]))]
    .map((other) => [other, figureOfWeights(weights.map((side) => side.get(other) ?? 0))])
    .sort((a, b) => size(b) - size(a));
}

function makeChanges(func) {
  const row = (tag, ...cells) => element("tr", "", ...cells.map((text) => element(tag, "", text)));
  const table = element("table", "", row("th", "", "Before", "After", "Change", ""));
  table.id = "changes";
  for (const figure of shownFigures) {
    for (const [list, title] of Object.entries({ self: "Self", total: "Total" })) {
      const part = figure === amountFigure && sayPartOfWhole(changeOf(figure, list, func));
      table.append(
        row(
          "td",
          `${title} ${figure.noun}`,
          ...figure.of(list, func).map((value) => figure.say(value)),
          sayMarkedChange(figure, list, func),
          figure === amountFigure ? part && `${part} of the whole` : "points",
        ),
      );
    }
  }
  return table;
}

function makeLink(func) {
  const link = button("plain name", functions[func].name, () => {
    choose({ func });
    byId("copy").focus({ preventScroll: true });
  });
  link.title = functions[func].name;
  return link;
}

const makeLine = ({ file, line, text = "" }) =>
  element("span", "name source", `${file}:${line}`, element("code", "", text));

function summarise(func) {
  const part = (title, weight) =>
    `${title} ${sayShare(weight, totals.whole)} (${sayWeight(weight)})`;
  const parts = [part("Total", totals.total[func]), part("self", totals.self[func])];
  if (totals.calls) {
    const { count, mean, longest } = totals.calls;
    parts.push(
      sayCount(count[func], "call"),
      `mean ${sayDuration(mean[func])}`,
      `longest ${sayDuration(longest[func])}`,
    );
  }
  return [...parts, functions[func].module].filter(Boolean).join(", ");
}

/** The clipboard's own interface is closed to a page that is served without TLS. */
function makeCopier(heading) {
  const copier = button("", "Copy the name", () => {
    getSelection().selectAllChildren(heading);
    document.execCommand("copy");
  });
  copier.id = "copy";
  return copier;
}

function describeFunction() {
  const { func } = state;
  const contents = sides ? "changes, callers and callees" : "callers, callees and source lines";
  if (!func) return [element("p", "quiet", `Choose a function to see its ${contents}.`)];
  const heading = element("h2", "", functions[func].name);
  if (sides) {
    const verdict = data.diff.isJudged ? sayVerdict(verdictOf(func)) || "passes" : "not judged";
    const facts = [`Verdict: ${verdict}`, functions[func].module];
    const title = (name) => `${name}: ${mainFigure.noun} before, after and change`;
    return [
      heading,
      element("p", "quiet", `${facts.filter(Boolean).join(", in ")} `, makeCopier(heading)),
      makeChanges(func),
      ...makeList("callers", title("Callers"), compareNeighbours(callersOf, func), makeLink),
      ...makeList("callees", title("Callees"), compareNeighbours(calleesOf, func), makeLink),
    ];
  }
  return [
    heading,
    element("p", "quiet", `${summarise(func)} `, makeCopier(heading)),
    ...makeList("callers", "Callers", callersOf(func), makeLink),
    ...makeList("callees", "Callees", calleesOf(func), makeLink),
    ...makeList("lines", "Source lines, by self", linesOf(func), makeLine),
  ];
}

export function showDetails() {
  watch([...SELECTION, "chart", "func"], () =>
    byId("details").replaceChildren(...describeFunction()),
  );
}
