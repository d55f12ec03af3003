// What is missing from the trace or doubtful in it. A finding with a time leads to that moment.
import { button, byId, element } from "./dom.js";
import { choose, snapRange } from "./state.js";
import { axis, data, lanesOf } from "./trace.js";
import { sayCount, sayFinding, sayNumber } from "./words.js";

const SHOWN_AT_ONCE = 6;

function jumpTo({ time, length, input, tid }) {
  const margin = Math.max(2 * length, 10 * axis.period, axis.end / 1000);
  const around = snapRange(time - margin, time + length + margin);
  const own = tid === undefined ? [] : lanesOf(input, tid);
  choose({ view: around, range: around, ...(own.length && { lanes: own }) });
  byId("timeline").scrollIntoView({ block: "nearest" });
}

export function showFindings() {
  const faults = data.facts?.faults ?? 0;
  const items = [
    ...data.findings.map((finding) =>
      "time" in finding
        ? button("plain", sayFinding(finding), () => jumpTo(finding))
        : sayFinding(finding),
    ),
    ...data.remarks.map((remark) => `note: ${remark}`),
  ];
  const unlisted = faults - data.findings.length;
  if (unlisted)
    items.push(`and ${sayNumber(unlisted)} more; tracemill validate --json lists them all`);
  const counts = [
    faults && sayCount(faults, "finding"),
    data.remarks.length && sayCount(data.remarks.length, "note"),
  ];
  byId("findings-summary").textContent = counts.filter(Boolean).join(" and ");
  byId("findings-list").append(...items.map((item) => element("li", "", item)));
  byId("findings").hidden = !items.length;
  byId("findings").open = items.length <= SHOWN_AT_ONCE;
}
