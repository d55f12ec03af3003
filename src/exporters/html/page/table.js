// The table of functions. Only the rows in sight exist, so its length costs nothing.
import {
  changeOf,
  importanceOf,
  judgedFigures,
  mainFigure,
  sayMarkedChange,
  sayVerdict,
  shownFigures,
  verdictOf,
} from "./changes.js";
import { button, byId, element, reveal } from "./dom.js";
import { choose, state, watch } from "./state.js";
import { marked, SELECTION, sides, totals } from "./totals.js";
import { data, functions } from "./trace.js";
import { sayDuration, sayNumber, sayShare, sayWeight } from "./words.js";

const ROW_HEIGHT = 22;
const ROWS_IN_SIGHT = 24;

// A column has a `key` to sort by, its `value` for a function, and how to `say` that of it.
const weightColumns = (key, title) => [
  {
    key,
    title,
    style: "share",
    value: (func) => totals[key][func],
    say: (weight) => sayShare(weight, totals.whole),
  },
  {
    key,
    title: "",
    style: "amount quiet wide",
    value: (func) => totals[key][func],
    say: sayWeight,
  },
];

const callColumn = (key, title, style, say) => ({
  key,
  title,
  style,
  value: (func) => totals.calls?.[key][func] ?? 0,
  say: (value) => (totals.calls ? say(value) : ""),
});

const traceColumns = () => [
  ...weightColumns("self", "Self"),
  ...weightColumns("total", "Total"),
  ...(data.calls
    ? [
        callColumn("count", "Calls", "amount wide", sayNumber),
        callColumn("mean", "Mean", "amount wide", sayDuration),
        callColumn("longest", "Longest", "amount wide", sayDuration),
      ]
    : []),
];

const changeColumn = (figure, list, style) => ({
  key: `${list} ${figure.noun}`,
  title: `${list === "self" ? "Self" : "Total"} ${figure.noun} ±`,
  style: `amount change ${style}`,
  value: (func) => changeOf(figure, list, func),
  say: (_, func) => sayMarkedChange(figure, list, func),
});

/** The verdict follows the figures that it is of. */
const diffColumns = () => [
  ...judgedFigures.flatMap((figure) =>
    ["self", "total"].map((list) =>
      changeColumn(figure, list, figure === mainFigure ? "" : "wide"),
    ),
  ),
  ...["Before", "After"].map((title, side) => ({
    key: title,
    title,
    style: "amount quiet wide",
    value: (func) => mainFigure.of("total", func)[side],
    say: (value) => mainFigure.say(value),
  })),
  {
    key: "verdict",
    title: "Verdict",
    style: "amount verdict",
    value: importanceOf,
    say: (_, func) => sayVerdict(verdictOf(func)),
  },
  ...shownFigures
    .filter((figure) => !judgedFigures.includes(figure) && figure.noun !== "share")
    .map((figure) => changeColumn(figure, "total", "quiet wide")),
];

const columns = [
  ...(data.diff ? diffColumns() : traceColumns()),
  {
    key: "name",
    title: "Function",
    style: "name",
    value: (func) => functions[func].name,
    say: String,
  },
  ...(!data.diff && functions.some(({ module }) => module)
    ? [
        {
          key: "module",
          title: "Module",
          style: "module wide",
          value: (func) => functions[func].module,
          say: String,
        },
      ]
    : []),
];

let listed = [];

/** A "-" before the key turns the order round. */
function sortOrder() {
  const named = (name) => columns.find(({ key }) => key === name);
  const column = named(state.sort.replace("-", "")) ?? named(data.diff ? "verdict" : "self");
  return { column, isReversed: state.sort.startsWith("-") };
}

function listFunctions() {
  const isPresent = (func) =>
    (sides ?? [totals]).some((side) => side.total[func] || side.calls?.count[func]);
  const { column, isReversed } = sortOrder();
  listed = [...functions.keys()].filter(
    (func) => func && isPresent(func) && (!state.search || marked.functions[func]),
  );
  const values = [];
  for (const func of listed) values[func] = column.value(func);
  const sign = isReversed === ["name", "module"].includes(column.key) ? -1 : 1;
  const compare = (a, b) => (values[a] < values[b] ? -sign : values[a] > values[b] ? sign : 0);
  listed.sort((a, b) => compare(a, b) || totals.total[b] - totals.total[a]);
  byId("rows").style.height = `${listed.length * ROW_HEIGHT}px`;
  makeRows();
}

function makeRow(func, index) {
  const row = element("div", "row");
  for (const { style, value, say } of columns) {
    const cell = row.appendChild(element("span", style, say(value(func), func)));
    if (style === "amount verdict") cell.dataset.verdict = cell.textContent;
    if (style === "share")
      cell.style.setProperty("--share", `${(100 * value(func)) / totals.whole}%`);
  }
  Object.assign(row, { id: `function-${func}`, role: "option", title: functions[func].name });
  row.style.top = `${index * ROW_HEIGHT}px`;
  row.addEventListener(
    "click",
    () => getSelection().isCollapsed && choose({ func: func === state.func ? 0 : func }),
  );
  return row;
}

function markChosenRow() {
  for (const row of byId("rows").children)
    row.ariaSelected = String(row.id === `function-${state.func}`);
  byId("functions").setAttribute("aria-activedescendant", `function-${state.func}`);
}

function makeRows() {
  const first = Math.floor(byId("functions").scrollTop / ROW_HEIGHT);
  byId("rows").replaceChildren(
    ...listed.slice(first, first + ROWS_IN_SIGHT).map((func, i) => makeRow(func, first + i)),
  );
  markChosenRow();
}

function moveInTable(event) {
  const step = {
    ArrowUp: -1,
    ArrowDown: 1,
    PageUp: -20,
    PageDown: 20,
    Home: -Infinity,
    End: Infinity,
  }[event.key];
  if (!step || !listed.length) return;
  event.preventDefault();
  const index = Math.min(Math.max(listed.indexOf(state.func) + step, 0), listed.length - 1);
  choose({ func: listed[index] }, "rows");
  revealChosenRow();
}

function revealChosenRow() {
  const index = listed.indexOf(state.func);
  if (index >= 0) reveal(byId("functions"), index * ROW_HEIGHT, ROW_HEIGHT);
  markChosenRow();
}

function addColumnHeading({ key, title, style }) {
  const sort = () =>
    choose({ sort: sortOrder().column.key === key && !sortOrder().isReversed ? `-${key}` : key });
  const heading = title ? button(`plain ${style}`, title, sort) : element("span", style);
  byId("columns").append(heading);
  if (title) watch(["sort"], () => (heading.ariaPressed = String(sortOrder().column.key === key)));
}

export function showTable() {
  columns.forEach(addColumnHeading);
  byId("functions").addEventListener("scroll", makeRows);
  byId("functions").addEventListener("keydown", moveInTable);
  watch([...SELECTION, "chart", "search", "sort"], listFunctions);
  watch(["search", "sort", "reset"], () => (byId("functions").scrollTop = 0));
  watch(["func"], revealChosenRow);
}
