// Searching, and going to each match however small it is and wherever the zoom is.
import { byId } from "./dom.js";
import { showNode } from "./graph.js";
import { choose, state, watch } from "./state.js";
import { marked, SELECTION, shownZoom, totals } from "./totals.js";
import { isWithin, tree } from "./trace.js";
import { sayCount, sayShare } from "./words.js";

let matches = []; // nodes, heaviest first
let visited = 0;

/** Going to a match selects its function, which must not start the round again. */
function findMatches() {
  const earlier = matches;
  matches = [];
  for (let node = 1; node < tree.size; node++) {
    if (totals.ofNode[node] && marked.functions[tree.func[node]]) matches.push(node);
  }
  matches.sort((a, b) => totals.ofNode[b] - totals.ofNode[a]);
  if (String(matches) !== String(earlier)) visited = 0;
}

function describeMatches() {
  if (!state.search) return "";
  if (!matches.length)
    return marked.functions.includes(1) ? "Matches only outside the selection" : "No match";
  const weight = matches.reduce(
    (sum, node) => sum + (marked.nodes[tree.parent[node]] ? 0 : totals.ofNode[node]),
    0,
  );
  const outside = matches.filter(
    (node) => !isWithin(node, shownZoom()) && !isWithin(shownZoom(), node),
  ).length;
  const places = `${sayShare(weight, totals.whole)} in ${sayCount(matches.length, "frame")}`;
  return outside ? `${places}, ${outside} outside the zoom` : places;
}

function showNextMatch() {
  if (matches.length) showNode(matches[visited++ % matches.length], "matches");
}

export function showSearch() {
  const field = byId("search");
  field.addEventListener("input", () => choose({ search: field.value }, "search"));
  field.addEventListener("keydown", (event) => {
    if (event.key === "Enter") showNextMatch();
    if (event.key !== "Escape") return;
    event.preventDefault();
    if (state.search) choose({ search: "" });
    else field.blur();
  });
  byId("next-match").addEventListener("click", showNextMatch);
  const keys = [...SELECTION, "chart", "search", "func"];
  watch(keys, findMatches);
  watch([...keys, "zoom"], () => {
    if (field.value !== state.search) field.value = state.search;
    byId("matches").textContent = describeMatches();
    byId("next-match").hidden = !matches.length;
    byId("next-match").textContent = state.search ? "Next match" : "Go to the function";
  });
}
