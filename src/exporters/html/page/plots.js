// Strips of canvas along the axis. Only those in sight are drawn, so there may be thousands.
import { element, freshContext } from "./dom.js";
import { shownPart, watch } from "./state.js";

const painters = new Map();
const inSight = new Set();

function paint(canvas) {
  const surface = freshContext(canvas);
  const [from, to] = shownPart();
  const scale = surface.width / (to - from);
  if (surface.width)
    painters.get(canvas)({ ...surface, from, to, scale, x: (place) => (place - from) * scale });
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

/** A name with a strip beside it. */
export function makeTrack(className, name, painter) {
  const canvas = element("canvas", "plot");
  const track = element("div", `track ${className}`, name, canvas);
  canvas.width = canvas.height = 0;
  painters.set(canvas, painter);
  sight.observe(track);
  return track;
}

/** Where on the axis a pointer is, over any strip. */
export function placeUnder(event, canvas = event.target) {
  const box = canvas.getBoundingClientRect();
  const [from, to] = shownPart();
  return from + Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1) * (to - from);
}
