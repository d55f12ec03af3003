// The strips above the threads: the axis, findings, marks and counters.
import { makeCounterTrack } from "./counters.js";
import { byId, element } from "./dom.js";
import { palette } from "./palette.js";
import { makeTrack } from "./plots.js";
import { axis, data } from "./trace.js";
import { sayFinding, sayPlace } from "./words.js";

const TICK_SPACING = 100;
const MARKER_WIDTH = 4;

const addTrack = (className, name, plot) =>
  byId("tracks").append(makeTrack(className, element("span", "plain quiet", name), plot));

function paintAxis({ context, height, from, to, scale, x }) {
  const least = Math.max(TICK_SPACING / scale, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  context.fillStyle = palette.quiet;
  for (let tick = Math.ceil(from / step) * step; tick < to; tick += step) {
    context.fillRect(Math.floor(x(tick)), 4, 1, height);
    context.fillText(sayPlace(tick), x(tick) + 4, height / 2);
  }
}

/** Each has a `time`, a `text`, and perhaps a `length`. None is ever too narrow to see. */
function addMarkers(className, name, markers, colourFor) {
  const paint = ({ context, height, scale, x }) => {
    for (const marker of markers) {
      const width = Math.max((marker.length ?? 0) * scale, MARKER_WIDTH);
      const left = Math.min(x(marker.time), Math.max(x(axis.end) - MARKER_WIDTH, 0));
      context.fillStyle = palette[colourFor(marker)];
      context.fillRect(left, 5, width, height - 10);
    }
  };
  const describe = (place, slack) => {
    const near = markers.filter(
      ({ time, length = 0 }) => place > time - slack && place < time + length + slack,
    );
    const texts = near.slice(0, 8).map(({ text }) => text);
    return [...texts, ...(near.length > 8 ? [`and ${near.length - 8} more`] : [])].join("\n");
  };
  if (markers.length) addTrack(className, name, { paint, describe });
}

export function showTracks() {
  addTrack("axis", axis.kind === "time" ? "Time" : "Sample order", { paint: paintAxis });
  if (axis.kind !== "time") return;
  const findings = data.findings
    .filter((finding) => "time" in finding)
    .map((finding) => ({ ...finding, text: sayFinding(finding) }));
  addMarkers("findings", "Findings", findings, () => "fault");
  const marks = data.marks.map((mark) => ({
    ...mark,
    text: `${sayPlace(mark.time)}: ${mark.type} ${mark.name}`,
  }));
  addMarkers(
    "marks",
    "Marks",
    marks,
    ({ type }) => ({ signal: "fault", mark: "mark" })[type] ?? "quiet",
  );
  byId("tracks").append(...data.counters.map(makeCounterTrack));
}
