// Puts the page together.
import { showDetails } from "./details.js";
import { byId } from "./dom.js";
import { showFindings } from "./findings.js";
import { showGraph } from "./graph.js";
import { showHeader } from "./header.js";
import { showSearch } from "./search.js";
import { announce, chooseNothing } from "./state.js";
import { showTable } from "./table.js";
import { showTimeline } from "./timeline.js";
import { showWaits } from "./waits.js";

showHeader();
showFindings();
showTimeline();
showWaits();
showGraph();
showSearch();
showTable();
showDetails();

let pageWidth = document.body.clientWidth;
new ResizeObserver(() => {
  if (pageWidth !== (pageWidth = document.body.clientWidth))
    requestAnimationFrame(() => announce(["look"]));
}).observe(document.body);

addEventListener("keydown", (event) => {
  const isInField = event.target.matches?.("#search, #from, #to");
  if (event.key === "Escape" && !isInField) chooseNothing();
  if (event.key !== "/" || event.target === byId("search")) return;
  event.preventDefault();
  byId("search").focus();
});

requestAnimationFrame(() => (document.body.dataset.ready = ""));
