// Strips of canvas along the axis. Only those in sight are drawn, so there may be thousands.
import { addTip, byId, element, freshContext } from "./dom.js";
import { shownPart, watch } from "./state.js";

export const SHORTEST_DRAG = 4;

const plots = new Map();
const inSight = new Set();

function paint(canvas) {
  const surface = freshContext(canvas);
  const [from, to] = shownPart();
  const scale = surface.width / (to - from);
  if (surface.width)
    plots.get(canvas).paint({ ...surface, from, to, scale, x: (place) => (place - from) * scale });
}

const sight = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    const canvas = target.querySelector("canvas");
    if (isIntersecting) {
      inSight.add(canvas);
      requestAnimationFrame(() => paint(canvas));
    } else inSight.delete(canvas);
  }
});

watch(["view", "idle", "search", "func", "look"], () => inSight.forEach(paint));

/**
 * A name with a strip beside it. The plot can `paint` it, and perhaps `describe` a place on it or
 * take a `tap` there. Those two also get how much of the axis a few pixels are.
 */
export function makeTrack(className, name, plot) {
  const canvas = element("canvas", "plot");
  const track = element("div", `track ${className}`, name, canvas);
  canvas.width = canvas.height = 0;
  plots.set(canvas, plot);
  sight.observe(track);
  return track;
}

/** Where on the axis a pointer is, over any strip. */
export function placeUnder(event, canvas = event.target) {
  const box = canvas.getBoundingClientRect();
  const [from, to] = shownPart();
  return from + Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1) * (to - from);
}

/** The line under the strips, for what a touch or the keyboard cannot get from a tip. */
export const showReading = (...parts) => byId("reading").replaceChildren(...parts);

export function allowPointing() {
  const timeline = byId("timeline");
  const ask = (event, question) => {
    const [from, to] = shownPart();
    const slack = ((to - from) / event.target.clientWidth) * SHORTEST_DRAG;
    return plots.get(event.target)?.[question]?.(placeUnder(event), slack) ?? "";
  };
  addTip(timeline, (event) => ask(event, "describe"));
  let pressedAt = NaN;
  timeline.addEventListener("pointerdown", (event) => (pressedAt = event.clientX));
  timeline.addEventListener("pointerup", (event) => {
    const plot = plots.get(event.target);
    if (!plot || !(Math.abs(event.clientX - pressedAt) < SHORTEST_DRAG)) return;
    if (plot.tap) ask(event, "tap");
    else showReading(ask(event, "describe"));
  });
}
