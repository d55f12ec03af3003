// Colours for the canvases, which cannot follow the style sheet by themselves.
import { figureOfNode, hasChanged } from "./changes.js";
import { announce } from "./state.js";
import { data, functions, tree } from "./trace.js";

export const palette = {};

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  const style = getComputedStyle(document.documentElement);
  for (const name of "text quiet busy queued blocked idle match fault mark frame-light".split(
    " ",
  )) {
    palette[name] = style.getPropertyValue(`--${name}`);
  }
  announce(["look"]);
}

export const switchTheme = () =>
  setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const followSystem = () => setTheme(prefersDark.matches ? "dark" : "light");
prefersDark.addEventListener("change", followSystem);
followSystem();

function hueOf(text) {
  let hash = 0;
  for (let i = 0; i < Math.min(text.length, 64); i++)
    hash = (hash * 31 + text.charCodeAt(i)) % 9973;
  return 12 + (hash % 38);
}

/**
 * The program's own code is warm, and its runtime's is cool. In a comparison, red has grown,
 * and a change that noise could explain is pale.
 */
export function colourOf(node) {
  const light = palette["frame-light"];
  if (data.diff) {
    const [before, after] = figureOfNode(node);
    const strength = Math.min(1, (2 * Math.abs(after - before)) / (Math.max(before, after) || 1));
    const saturation = hasChanged(tree.func[node]) ? 30 + 60 * strength : 25 * strength;
    return `hsl(${after > before ? 4 : 215} ${after === before ? 0 : saturation}% ${light})`;
  }
  const { name, isRuntime } = functions[tree.func[node]];
  return isRuntime ? `hsl(215 22% ${light})` : `hsl(${hueOf(name)} 78% ${light})`;
}
