// Choosing a range of the timeline by pointer or by keyboard, and shading all that is outside it.
import { byId } from "./dom.js";
import { placeUnder, SHORTEST_DRAG } from "./plots.js";
import { choose, chooseRange, shownPart, snapRange, state, watch } from "./state.js";
import { axis } from "./trace.js";
import { sayPlace, timeUnit } from "./words.js";

const [inputScale, inputUnit] = axis.kind === "time" ? timeUnit(axis.end / 10) : [1, ""];

/** To about a pixel, so that the ends of a range are round numbers. */
function rounded(place, canvas) {
  const [from, to] = shownPart();
  const step = 10 ** Math.max(0, Math.floor(Math.log10((to - from) / canvas.clientWidth)));
  return Math.round(place / step) * step;
}

/** A browser that takes a touch for scrolling cancels it, and the range then stays as it was. */
function allowDragging() {
  let drag = null;
  byId("timeline").addEventListener("pointerdown", (event) => {
    const canvas = event.target;
    if (event.button || !canvas.matches(".plot")) return;
    drag = {
      canvas,
      x: event.clientX,
      start: rounded(placeUnder(event), canvas),
      range: state.range,
    };
  });
  addEventListener("pointermove", (event) => {
    if (!drag || (!drag.hasMoved && Math.abs(event.clientX - drag.x) < SHORTEST_DRAG)) return;
    const ends = [drag.start, rounded(placeUnder(event, drag.canvas), drag.canvas)];
    drag.hasMoved = true;
    choose({ range: snapRange(Math.min(...ends), Math.max(...ends)) }, drag);
  });
  addEventListener("pointerup", () => (drag = null));
  addEventListener("pointercancel", () => {
    if (drag) choose({ range: drag.range }, drag);
    drag = null;
  });
}

function showProblem(text) {
  byId("range-problem").textContent = text;
  for (const id of ["from", "to"]) byId(id).ariaInvalid = String(Boolean(text));
}

/** A field is written only if it differs, or it would lose what is selected in it. */
function fillFields() {
  (state.range ?? [0, axis.end]).forEach((place, end) => {
    const field = byId(end ? "to" : "from");
    if (!field.value || Number(field.value) !== place / inputScale)
      field.value = place / inputScale;
  });
  showProblem("");
}

/** Ends in the wrong order stay as they were typed, since the other is usually typed next. */
function allowTyping() {
  let typing = {}; // the step of the history that it makes
  let isMending = false; // after a problem, the range follows each key
  const placeIn = (id, usual) => (byId(id).value ? Math.round(byId(id).value * inputScale) : usual);
  const take = () => {
    const [from, to] = [placeIn("from", 0), placeIn("to", axis.end)];
    if (from >= axis.end) return showProblem(`The trace ends at ${sayPlace(axis.end)}.`);
    if (Math.max(from, 0) >= to) return showProblem("The end must be after the start.");
    showProblem("");
    chooseRange(snapRange(from, to), typing);
  };
  for (const field of [byId("from"), byId("to")]) {
    field.addEventListener("input", () => isMending && take());
    field.addEventListener("change", () => {
      take();
      isMending = byId("range-problem").textContent !== "";
      if (isMending) return;
      fillFields();
      typing = {};
    });
    field.addEventListener("keydown", (event) => event.key === "Escape" && fillFields());
  }
  byId("range-unit").textContent = inputUnit;
  watch(["range", "reset"], () => {
    const isTyped = isMending && document.activeElement.matches("#from, #to");
    if (!isTyped) fillFields();
    isMending = isTyped;
  });
}

/** The style sheet shades each strip by itself, so that the shade never covers a name. */
function placeShade() {
  const [from, to] = shownPart();
  const percent = (place) => (100 * (Math.min(Math.max(place, from), to) - from)) / (to - from);
  const [start, end] = (state.range ?? [from, to]).map(percent);
  const timeline = byId("timeline");
  timeline.style.setProperty("--from", `${start}%`);
  timeline.style.setProperty("--to", `${end}%`);
  timeline.classList.toggle("has-range", Boolean(state.range));
}

export function showRange() {
  allowDragging();
  allowTyping();
  watch(["range", "view"], placeShade);
}
