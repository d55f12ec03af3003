// One function: its whole name, its callers and callees, and its source lines.
import { button, byId, element } from "./dom.js";
import { choose, state, watch } from "./state.js";
import { calleesOf, callersOf, linesOf, SELECTION, totals } from "./totals.js";
import { functions } from "./trace.js";
import { sayCount, sayDuration, sayNumber, sayShare, sayWeight } from "./words.js";

const MOST_LISTED = 100;

function makeList(id, title, pairs, makeName) {
  if (!pairs.length) return [];
  const list = element("div", "list");
  list.id = id;
  for (const [item, weight] of pairs.slice(0, MOST_LISTED)) {
    const share = element("span", "share", sayShare(weight, totals.whole));
    share.style.setProperty("--share", `${(100 * weight) / totals.total[state.func]}%`);
    list.append(
      element(
        "div",
        "row",
        share,
        element("span", "amount quiet wide", sayWeight(weight)),
        makeName(item),
      ),
    );
  }
  if (pairs.length > MOST_LISTED)
    list.append(element("p", "quiet", `and ${sayNumber(pairs.length - MOST_LISTED)} more`));
  return [element("h3", "", title), list];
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
  element("span", "name", `${file}:${line}`, element("code", "", text));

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
  if (!func)
    return [
      element("p", "quiet", "Choose a function to see its callers, callees and source lines."),
    ];
  const heading = element("h2", "", functions[func].name);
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
