// Small helpers for the document. Text from a trace reaches it only as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function button(className, text, onClick) {
  const made = element("button", className, text);
  made.addEventListener("click", onClick);
  return made;
}

/** A cleared context whose units are the canvas's CSS pixels. */
export function freshContext(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return { context, width, height };
}

/** Shows `describe(event)` beside a mouse that is over the target. */
export function addTip(target, describe) {
  const tip = byId("tip");
  target.addEventListener("pointerleave", () => (tip.hidden = true));
  target.addEventListener("pointermove", (event) => {
    tip.textContent = event.pointerType === "mouse" && !event.buttons ? describe(event) : "";
    tip.hidden = !tip.textContent;
    const fitsBelow = event.clientY + tip.offsetHeight + 24 < innerHeight;
    tip.style.left = `${Math.max(0, Math.min(event.clientX, innerWidth - tip.offsetWidth - 24))}px`;
    tip.style.top = `${event.clientY + (fitsBelow ? 18 : -tip.offsetHeight - 8)}px`;
  });
}

/** Scrolls the window just far enough to show what is that far below its top. */
export function revealInWindow(top, height) {
  scrollBy(0, Math.min(top, Math.max(0, top + height - innerHeight)));
}

/** Scrolls just far enough to show a part of a box's content. */
export function reveal(box, top, height) {
  box.scrollTop = Math.min(top, Math.max(box.scrollTop, top + height - box.clientHeight));
}
