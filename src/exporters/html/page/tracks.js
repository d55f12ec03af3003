// The strips above the threads: the axis, findings, marks and counters.
import { addTip, byId, element } from "./dom.js";
import { palette } from "./palette.js";
import { makeTrack, placeUnder } from "./plots.js";
import { shownPart } from "./state.js";
import { axis, data } from "./trace.js";
import { sayNumber, sayPlace } from "./words.js";

const TICK_SPACING = 100;
const MARKER_WIDTH = 4;

function addTrack(className, name, painter, describe) {
  const label = element("span", "plain quiet", name);
  const track = makeTrack(className, label, painter);
  label.title = name;
  if (describe) addTip(track.lastChild, describe);
  byId("tracks").append(track);
}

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
  const painter = ({ context, height, scale, x }) => {
    for (const marker of markers) {
      const width = Math.max((marker.length ?? 0) * scale, MARKER_WIDTH);
      const left = Math.min(x(marker.time), Math.max(x(axis.end) - MARKER_WIDTH, 0));
      context.fillStyle = palette[colourFor(marker)];
      context.fillRect(left, 5, width, height - 10);
    }
  };
  const describe = (event) => {
    const [from, to] = shownPart();
    const slack = ((to - from) / event.target.clientWidth) * MARKER_WIDTH;
    const place = placeUnder(event);
    const near = markers.filter(
      ({ time, length = 0 }) => place > time - slack && place < time + length + slack,
    );
    const texts = near.slice(0, 8).map(({ text }) => text);
    return [...texts, ...(near.length > 8 ? [`and ${near.length - 8} more`] : [])].join("\n");
  };
  if (markers.length) addTrack(className, name, painter, describe);
}

function addCounter({ name, unit, points }) {
  const [least, greatest] = [Math.min(0, ...points.least), Math.max(...points.greatest)];
  const painter = ({ context, height, x }) => {
    const y = (value) => height - 1 - ((value - least) / (greatest - least || 1)) * (height - 2);
    context.fillStyle = palette.mark;
    points.time.forEach((time, i) => {
      const width = Math.max(x(points.time[i + 1] ?? axis.end) - x(time), 1);
      const top = y(points.greatest[i]);
      context.globalAlpha = 0.25;
      context.fillRect(x(time), top, width, height);
      context.globalAlpha = 1;
      context.fillRect(x(time), top, width, y(points.least[i]) - top + 1);
    });
  };
  const describe = (event) => {
    const i = points.time.findLastIndex((time) => time <= placeUnder(event));
    const values = new Set([points.least[i], points.greatest[i]]);
    return i < 0 ? "" : `${name}: ${[...values].map(sayNumber).join(" to ")} ${unit}`;
  };
  addTrack("counter", `${name}, up to ${sayNumber(greatest)} ${unit}`, painter, describe);
}

export function showTracks() {
  addTrack("axis", axis.kind === "time" ? "Time" : "Sample order", paintAxis);
  if (axis.kind !== "time") return;
  const findings = data.findings.filter((finding) => "time" in finding);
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
  data.counters.forEach(addCounter);
}
