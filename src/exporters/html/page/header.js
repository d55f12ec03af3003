// What the trace is, what it lacks, and the switches for the whole page.
import { amountFigure } from "./changes.js";
import { byId, element } from "./dom.js";
import { switchTheme } from "./palette.js";
import { choose, chooseNothing, state, watch } from "./state.js";
import { sides } from "./totals.js";
import { axis, data, rows, spans } from "./trace.js";
import { sayCount, sayDuration, sayNumber, sayShare, sayWeightInFull } from "./words.js";

const addFact = (text, style = "quiet") => byId("facts").append(element("span", style, text));

/** The weight of the whole trace in rows that have a flag. */
const weightWith = (flag) =>
  spans.row.reduce((sum, row, i) => sum + rows[flag][row] * spans.count[i] * spans.weight[i], 0);

function describeTrace({ threads, duration_ns, period_ns, ended, missing, ...counts }) {
  addFact(sayWeightInFull(data.total) + (data.value ? ` of ${data.value}` : ""));
  if (data.inputs.length > 1) addFact(sayCount(data.inputs.length, "input"));
  else if (axis.kind === "time") addFact(`over ${sayDuration(duration_ns)}`);
  else addFact(axis.kind === "none" && threads ? "a snapshot" : "no clock");
  if (period_ns) addFact(`every ${sayDuration(period_ns)}`);
  if (threads) addFact(sayCount(threads, "thread"));
  if (ended) addFact(`ended with ${ended}`);
  if (missing) addFact(`${sayCount(missing, "sample")} missing`, "fault");
  for (const kind of ["unnamed", "partial", "doubtful"])
    if (counts[kind]) addFact(`${sayNumber(counts[kind])} ${kind}`);
}

function describeComparison({ verdict, reasons, showsAmounts }) {
  data.diff.sides.forEach(({ name, runs, missing, elapsed, endings }, side) => {
    const parts = [
      `${side ? "After" : "Before"}: ${name}`,
      runs > 1 && `${runs} runs`,
      showsAmounts
        ? amountFigure.say(amountFigure.of("total", 0)[side]) + (runs > 1 ? " a run" : "")
        : sayWeightInFull(sides[side].whole),
      elapsed && `${sayDuration(elapsed)} elapsed`,
      endings,
    ];
    const loss = missing
      ? [", ", element("b", "fault", `${sayCount(missing, "sample")} missing`)]
      : [];
    byId("facts").append(element("div", "quiet", parts.filter(Boolean).join(", "), ...loss));
  });
  const box = byId("verdict");
  box.append(
    ...reasons.map((line) => element("p", line.startsWith("Verdict") ? "strong" : "", line)),
  );
  box.dataset.verdict = verdict;
  box.hidden = byId("stars").hidden = false;
}

export function showHeader() {
  const others = data.inputs?.length > 1 && data.inputs[0].name === data.title;
  byId("title").textContent = data.title + (others ? " and more" : "");
  document.title = `${byId("title").textContent} · tracemill`;
  if (data.diff) describeComparison(data.diff);
  else describeTrace(data.facts);
  const [lumped, idle] = ["lumped", "idle"].map(weightWith);
  if (lumped)
    addFact(
      `${sayShare(lumped, data.total)} is lumped into [smaller stacks], and not counted in its functions`,
      "fault",
    );
  byId("idle-switch").hidden = !idle;
  byId("idle-label").textContent = `Idle samples (${sayShare(idle, data.total)})`;
  byId("idle").addEventListener("change", (event) => choose({ idle: event.target.checked }));
  watch(["idle"], () => (byId("idle").checked = state.idle));
  byId("theme").addEventListener("click", switchTheme);
  byId("reset").addEventListener("click", chooseNothing);
}
