// A strip for each counter. A reading is drawn over the time that it stands for.
import { button } from "./dom.js";
import { palette } from "./palette.js";
import { makeTrack, showReading } from "./plots.js";
import { announce, chooseRange, snapRange } from "./state.js";
import { axis } from "./trace.js";
import { sayNumber, sayPlace } from "./words.js";

let pointedAt = null; // the reading that was tapped, or that the keyboard is on

/** A mean is of the time since the reading before, and the first of as long as the second. */
function readingsOf({ points, looksBack }) {
  const { time } = points;
  return Array.from(time, (at, i) => {
    const previous = i ? time[i - 1] : Math.max(2 * at - (time[1] ?? at), 0);
    const [from, to] = looksBack ? [previous, at] : [at, time[i + 1] ?? axis.end];
    return { from, to: Math.max(from, to), least: points.least[i], greatest: points.greatest[i] };
  });
}

const sayValues = (least, greatest, unit) =>
  `${[...new Set([least, greatest])].map(sayNumber).join(" to ")} ${unit}`.trim();

function describeReading({ name, unit, looksBack }, { from, to, least, greatest }) {
  const time = from < to ? `from ${sayPlace(from)} to ${sayPlace(to)}` : `at ${sayPlace(to)}`;
  return `${name}: ${sayValues(least, greatest, unit)}${looksBack ? " on average" : ""} ${time}`;
}

function paintReadings(readings, [least, greatest], { context, width, height, x }) {
  const y = (value) =>
    Math.round(((greatest - value) / (greatest - least || 1)) * (height - 3)) + 1;
  for (const reading of readings) {
    const left = Math.min(x(reading.from), x(axis.end) - 2);
    const size = Math.max(x(reading.to) - left, 2);
    const [top, bottom] = [y(reading.greatest), y(reading.least)];
    const [upper, lower] = [Math.min(top, y(0)), Math.max(bottom, y(0))];
    context.fillStyle = palette.mark;
    context.globalAlpha = reading === pointedAt ? 0.7 : 0.3;
    context.fillRect(left, upper, size, lower - upper);
    context.globalAlpha = 1;
    context.fillRect(left, top - 1, size, bottom - top + 2);
  }
  context.fillStyle = palette.quiet;
  context.fillRect(0, y(0), width, 1);
}

export function makeCounterTrack(counter) {
  const readings = readingsOf(counter);
  const peak = readings.reduce((best, each) => (each.greatest > best.greatest ? each : best));
  const least = Math.min(...counter.points.least);
  const bounds = [Math.min(least, 0), Math.max(peak.greatest, 0)];
  const select = ({ from, to }) => chooseRange(snapRange(from, Math.max(to, from + 1)));
  const readingAt = (place, slack) =>
    readings.find(({ from, to }) => place >= from && place < to) ??
    readings.find(({ from, to }) => place >= from - slack && place <= to + slack);
  const pointAt = (reading) => {
    if (!reading) return;
    const text = describeReading(counter, (pointedAt = reading));
    Object.assign(canvas, { ariaValueNow: reading.greatest, ariaValueText: text });
    showReading(
      text,
      " ",
      button("", "Select its time", () => select(reading)),
    );
    announce(["look"]);
  };

  const values =
    least < 0
      ? sayValues(least, peak.greatest, counter.unit)
      : `up to ${sayValues(peak.greatest, peak.greatest, counter.unit)}`;
  const label = button("plain", `${counter.name}, ${values}`, () => (pointAt(peak), select(peak)));
  label.title = `${label.textContent}. Click to select the time of the highest.`;
  const track = makeTrack("counter", label, {
    paint: (plot) => paintReadings(readings, bounds, plot),
    describe: (place, slack) => {
      const reading = readingAt(place, slack);
      return reading ? describeReading(counter, reading) : "";
    },
    tap: (place, slack) => pointAt(readingAt(place, slack)),
  });
  const canvas = track.lastChild;
  Object.assign(canvas, { tabIndex: 0, role: "slider", ariaLabel: counter.name });
  Object.assign(canvas, { ariaValueMin: least, ariaValueMax: peak.greatest });
  canvas.addEventListener("focus", () => {
    if (canvas.matches(":focus-visible") && !readings.includes(pointedAt)) pointAt(readings[0]);
  });
  canvas.addEventListener("keydown", (event) => {
    const at = readings.indexOf(pointedAt);
    const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: readings.length - 1 };
    if (event.altKey || !(event.key in next || event.key === "Enter")) return;
    event.preventDefault();
    if (event.key !== "Enter") pointAt(readings[next[event.key]]);
    else if (at >= 0) select(pointedAt);
  });
  return track;
}

export function forgetReading() {
  pointedAt = null;
  showReading();
  announce(["look"]);
}
