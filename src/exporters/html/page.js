// Text from the trace reaches the page only through textContent, never as markup.

const FRAME_HEIGHT = 20;
const NARROWEST_FRAME = 0.0008; // of the graph's width
const TABLE_PAGE = 50;
const PLOT_HEIGHT = 28;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function element(tag, className = "", text = "") {
  const made = document.createElement(tag);
  made.className = className;
  made.textContent = text;
  return made;
}

// The model

const functions = [{ name: "all", module: "", plain: true }];
for (let i = 0; i < data.functions.length; i += 2) {
  functions.push({ name: data.functions[i], module: data.functions[i + 1] });
}
const lumped = { name: "[smaller stacks]", module: "", plain: true };
functions.push(lumped);

/** Parents come before their children. */
const nodes = [];

function addNode(parent, func) {
  const node = { parent, func, children: [], depth: parent ? parent.depth + 1 : 0 };
  parent?.children.push(node);
  nodes.push(node);
  return node;
}

const root = addNode(null, functions[0]);
for (let i = 0; i < data.nodes.length; i += 2) {
  addNode(nodes[data.nodes[i]], functions[data.nodes[i + 1]]);
}

const rows = [];
for (let i = 0; i < data.rows.length; i += 2) {
  const packed = data.rows[i + 1];
  let node = nodes[packed >> 2];
  if (packed & 2) node = node.lump ??= addNode(node, lumped);
  rows.push({ thread: data.rows[i], node, idle: Boolean(packed & 1) });
}

/** A weight for each row in each bucket. */
async function unpackCells() {
  const text = atob(data.cells);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const weights = new Float64Array(rows.length * data.buckets);
  for (let at = 0, cell = 0, scale = 1; at < bytes.length; at++) {
    weights[cell] += (bytes[at] & 127) * scale;
    scale = bytes[at] & 128 ? scale * 128 : 1;
    if (scale === 1) cell++;
  }
  return weights;
}

const cells = await unpackCells();

const view = {
  from: 0,
  to: data.buckets,
  thread: null,
  zoom: root,
  search: "",
  sort: "self",
  descending: true,
  tableRows: TABLE_PAGE,
};

/** Visits a tree without recursion, since stacks may be very deep. `enter` may return false. */
function walk(start, enter, leave = () => {}) {
  const pending = [[start, true]];
  while (pending.length) {
    const [node, entering] = pending.pop();
    if (!entering) leave(node);
    else if (enter(node) !== false) {
      pending.push([node, false]);
      for (const child of node.children) if (child.total) pending.push([child, true]);
    }
  }
}

function weighSelection() {
  for (const node of nodes) node.self = node.total = 0;
  for (const func of functions) func.self = func.total = func.open = 0;
  rows.forEach((row, index) => {
    if (view.thread !== null && row.thread !== view.thread) return;
    for (let bucket = view.from; bucket < view.to; bucket++) {
      row.node.self += cells[index * data.buckets + bucket];
    }
  });
  for (let i = nodes.length - 1; i >= 0; i--) {
    nodes[i].total += nodes[i].self;
    if (i) nodes[i].parent.total += nodes[i].total;
  }
  const enter = ({ func, self, total }) => {
    func.self += self;
    if (!func.open++) func.total += total; // recursion counts once
  };
  walk(root, enter, ({ func }) => func.open--);
}

// Words and numbers

const count = (number) => number.toLocaleString("en-US");
const share = (weight) => `${(root.total ? (100 * weight) / root.total : 0).toFixed(1)}%`;

function duration(ns) {
  const units = [
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
  ];
  const [size, name] = units.find(([least]) => ns >= least) ?? [1, ns ? "ns" : ""];
  return `${count(Number((ns / size).toPrecision(4)))} ${name}`.trim();
}

const inTime = data.unit === "nanoseconds";
const amount = (weight) => (inTime ? duration(weight) : count(weight));
const amountWithUnit = (weight) => (inTime ? duration(weight) : `${count(weight)} ${data.unit}`);
const axisLabel = (offset) => (data.clock ? duration(offset) : count(offset));
const percent = (fraction) => `${100 * fraction}%`;

function showFacts() {
  document.title = `${data.title} · tracemill`;
  byId("title").textContent = data.title;
  const add = (text, className = "") => byId("facts").append(element("span", className, text));
  add(amountWithUnit(root.total));
  add(data.clock ? `over ${duration(data.span)}` : "no clock");
  if (data.period) add(`every ${duration(data.period)}`);
  if (data.threads.length > 1) add(`${data.threads.length} threads`);
  if (data.missing) add(`${count(data.missing)} samples missing`, "fault");
  else if (data.faults) add(`${count(data.faults)} faults: see tracemill validate`, "fault");
  if (data.doubtful) add(`${count(data.doubtful)} doubtful`, "fault");
  if (data.unnamed) add(`${share(data.unnamed)} unnamed`);
  if (lumped.total) add(`${share(lumped.total)} in stacks too small to keep apart`);
}

function explain(target, describe) {
  const tip = byId("tip");
  target.addEventListener("pointermove", (event) => {
    const text = describe(event);
    tip.hidden = !text;
    if (!text) return;
    tip.textContent = text;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
    const below = event.clientY + 18;
    const fits = below + tip.offsetHeight < innerHeight;
    tip.style.top = `${fits ? below : event.clientY - tip.offsetHeight - 8}px`;
  });
  target.addEventListener("pointerleave", () => (tip.hidden = true));
}

// The timeline

const axisLength = data.buckets * data.width;

function drawAxis() {
  byId("axis-name").textContent = data.clock ? "time from the start" : "sample order";
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(axisLength / 8, 1)));
  const step = magnitude * [1, 2, 5, 10].find((factor) => axisLength / magnitude / factor <= 12);
  for (let offset = 0; offset < 0.95 * axisLength; offset += step) {
    const tick = element("span", "tick", axisLabel(offset));
    tick.style.left = percent(offset / axisLength);
    byId("axis").append(tick);
  }
}

function drawMarks() {
  const places = new Map();
  for (const mark of data.marks) {
    const offset = data.clock ? (mark.time ?? data.start) - data.start : mark.order;
    const place = Math.round(200 * Math.max(0, Math.min(offset / axisLength, 1)));
    places.set(place, [...(places.get(place) ?? []), mark]);
  }
  for (const [place, marks] of places) {
    const types = new Set(marks.map((mark) => mark.type));
    const kind = ["signal", "load", "unload"].find((type) => types.has(type));
    const sign = element("span", `mark ${kind}`, { signal: "◆", load: "▼", unload: "▽" }[kind]);
    sign.style.left = percent(place / 200);
    const lines = marks.slice(0, 20).map((mark) => `${mark.type} ${mark.name}`);
    if (marks.length > lines.length) lines.push(`and ${marks.length - lines.length} more`);
    explain(sign, () => lines.join("\n"));
    byId("axis").append(sign);
  }
  for (let i = 0; data.clock && i < data.gaps.length; i += 2) {
    const gap = element("div", "gap");
    gap.style.left = percent((data.gaps[i] - data.start) / axisLength);
    gap.style.width = percent((data.gaps[i + 1] - data.gaps[i]) / axisLength);
    byId("overlay").append(gap);
  }
}

function drawLegend() {
  const has = (type) => data.marks.some((mark) => mark.type === type);
  const entries = [
    [true, "■", "--accent", "running"],
    [rows.some((row) => row.idle), "■", "--idle", "idle or waiting"],
    [data.clock && data.gaps.length, "■", "--fault", "gap"],
    [has("load"), "▼", "--mark", "load"],
    [has("unload"), "▽", "--mark", "unload"],
    [has("signal"), "◆", "--fault", "signal"],
    [
      data.unshownMarks,
      "",
      "",
      `${count(data.unshownMarks)} later loads and signals are not shown`,
    ],
  ];
  for (const [, sign, colour, text] of entries.filter(([shown]) => shown)) {
    const key = element("b", "", sign);
    key.style.color = `var(${colour})`;
    const entry = element("span", "", text);
    entry.prepend(key);
    byId("legend").append(entry);
  }
}

function threadLoads() {
  const series = () => new Float64Array(data.buckets);
  const loads = data.threads.map(() => ({ running: series(), all: series() }));
  rows.forEach((row, index) => {
    for (let bucket = 0; bucket < data.buckets; bucket++) {
      const weight = cells[index * data.buckets + bucket];
      loads[row.thread].all[bucket] += weight;
      if (!row.idle) loads[row.thread].running[bucket] += weight;
    }
  });
  return loads;
}

function drawLanes() {
  const loads = threadLoads();
  const busiest = Math.max(1, ...loads.map((load) => Math.max(...load.all)));
  const full = inTime ? data.width : data.period ? data.width / data.period : busiest;
  const style = getComputedStyle(document.documentElement);
  loads.forEach((load, thread) => {
    const plot = element("canvas", "plot");
    plot.width = data.buckets;
    plot.height = PLOT_HEIGHT;
    const pen = plot.getContext("2d");
    for (const [series, colour] of [
      [load.all, "--idle"],
      [load.running, "--accent"],
    ]) {
      pen.fillStyle = style.getPropertyValue(colour);
      series.forEach((weight, bucket) => {
        pen.fillRect(bucket, PLOT_HEIGHT, 1, -Math.ceil((PLOT_HEIGHT * weight) / full));
      });
    }
    const name = element("button", "", data.threads[thread]);
    name.title = data.threads[thread];
    name.addEventListener("click", () =>
      select({ thread: view.thread === thread ? null : thread }),
    );
    const lane = element("div", "lane");
    lane.append(name, plot);
    byId("lanes").append(lane);
  });
}

function showRange(from, to) {
  const range = byId("range");
  range.hidden = from === 0 && to === data.buckets;
  range.style.left = percent(from / data.buckets);
  range.style.width = percent((to - from) / data.buckets);
}

function bucketAt(event) {
  const { left, width } = byId("overlay").getBoundingClientRect();
  const bucket = Math.floor(((event.clientX - left) / width) * data.buckets);
  return Math.max(0, Math.min(bucket, data.buckets - 1));
}

function startDrag(down) {
  if (!down.target.closest(".plot")) return;
  const first = bucketAt(down);
  const bounds = (event) => [
    Math.min(first, bucketAt(event)),
    Math.max(first, bucketAt(event)) + 1,
  ];
  const drag = new AbortController();
  const finish = (up) => {
    drag.abort();
    const [from, to] = Math.abs(up.clientX - down.clientX) < 3 ? [0, data.buckets] : bounds(up);
    select({ from, to });
  };
  addEventListener("pointermove", (move) => showRange(...bounds(move)), { signal: drag.signal });
  addEventListener("pointerup", finish, { signal: drag.signal });
}

function showSelection() {
  showRange(view.from, view.to);
  const parts = [];
  if (!byId("range").hidden) {
    const end = Math.min(view.to * data.width, data.span);
    parts.push(`${axisLabel(view.from * data.width)} to ${axisLabel(end)}`);
  }
  if (view.thread !== null) parts.push(data.threads[view.thread]);
  byId("clear").hidden = !parts.length;
  byId("selection").textContent = parts.length
    ? `${parts.join(", ")}: ${amountWithUnit(root.total)}`
    : "";
  [...byId("lanes").children].forEach((lane, thread) => {
    lane.classList.toggle("faded", view.thread !== null && view.thread !== thread);
    lane.firstChild.setAttribute("aria-pressed", view.thread === thread);
  });
}

// The flame graph

const matches = (func) =>
  view.search !== "" && func !== root.func && func.name.toLowerCase().includes(view.search);
const nodeOfFrame = new WeakMap();

function hash(text) {
  let value = 7;
  for (let i = 0; i < text.length; i++) value = (Math.imul(value, 31) + text.charCodeAt(i)) >>> 0;
  return value;
}

/** A module keeps to one family of colours, in the order that modules rank. */
const families = new Map([["", 30]]);
for (const { module } of functions) {
  if (!families.has(module))
    families.set(module, [205, 140, 12, 255, 52, 172][(families.size - 1) % 6]);
}

function drawFrame(node, left, width, className = "") {
  const frame = element("div", `frame ${className}`, width > 0.015 ? node.func.name : "");
  frame.classList.toggle("plain", Boolean(node.func.plain));
  frame.classList.toggle("match", matches(node.func));
  frame.style.cssText = `left:${percent(left)};width:${percent(width)};top:${node.depth * FRAME_HEIGHT}px`;
  frame.style.setProperty(
    "--hue",
    families.get(node.func.module) + (hash(node.func.name) % 25) - 12,
  );
  nodeOfFrame.set(frame, node);
  return frame;
}

function drawFlame() {
  while (view.zoom.parent && !view.zoom.total) view.zoom = view.zoom.parent;
  const frames = document.createDocumentFragment();
  for (let above = view.zoom.parent; above; above = above.parent) {
    frames.append(drawFrame(above, 0, 1, "above"));
  }
  let deepest = 0;
  view.zoom.left = 0;
  walk(view.zoom, (node) => {
    const width = node === view.zoom ? 1 : node.total / view.zoom.total;
    if (width < NARROWEST_FRAME) return false;
    frames.append(drawFrame(node, node.left, width));
    deepest = Math.max(deepest, node.depth);
    let left = node.left;
    for (const child of node.children) {
      child.left = left;
      left += child.total / view.zoom.total;
    }
    return true;
  });
  byId("flame").replaceChildren(frames);
  byId("flame").style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
  byId("flame").classList.toggle("searching", view.search !== "");
  byId("unzoom").hidden = view.zoom === root;
}

function showMatches() {
  let matched = 0;
  walk(root, (node) => {
    if (matches(node.func)) matched += node.total;
    return !matches(node.func);
  });
  byId("matches").textContent = view.search ? `${share(matched)} matches` : "";
}

function describeFrame({ target }) {
  const node = nodeOfFrame.get(target);
  if (!node) return "";
  const weights = `${amountWithUnit(node.total)} (${share(node.total)}), self ${amount(node.self)}`;
  return [node.func.name, node.func.module, weights].filter(Boolean).join("\n");
}

// The table

function shareCell(weight) {
  const cell = element("td", "number share", share(weight));
  cell.style.setProperty("--share", share(weight));
  return cell;
}

function drawTableRow(func) {
  const row = element("tr");
  const name = element("td", "name", func.name);
  name.title = func.name;
  for (const weight of [func.self, func.total]) {
    row.append(shareCell(weight), element("td", "number amount quiet", amount(weight)));
  }
  row.append(name, element("td", "quiet", func.module));
  row.addEventListener("click", () => search(byId("search").value === func.name ? "" : func.name));
  return row;
}

function drawTable() {
  const shown = functions.slice(1).filter((func) => func.total && (!view.search || matches(func)));
  const order = (a, b) => (a[view.sort] > b[view.sort]) - (a[view.sort] < b[view.sort]);
  shown.sort((a, b) => (view.descending ? order(b, a) : order(a, b)) || b.total - a.total);
  byId("functions").replaceChildren(...shown.slice(0, view.tableRows).map(drawTableRow));
  byId("more").hidden = shown.length <= view.tableRows;
  byId("more").textContent = `Show more (${count(shown.length - view.tableRows)} left)`;
  for (const heading of document.querySelectorAll("th")) {
    const direction = view.descending ? "descending" : "ascending";
    heading.setAttribute("aria-sort", heading.dataset.key === view.sort ? direction : "none");
  }
}

// What the user can do

function show(change) {
  Object.assign(view, change);
  drawFlame();
  showMatches();
  drawTable();
}

function select(change) {
  Object.assign(view, change);
  weighSelection();
  showSelection();
  show({});
}

function search(text) {
  byId("search").value = text;
  show({ search: text.toLowerCase(), tableRows: TABLE_PAGE });
}

const everything = { from: 0, to: data.buckets, thread: null };

byId("timeline").addEventListener("pointerdown", startDrag);
byId("clear").addEventListener("click", () => select(everything));
byId("unzoom").addEventListener("click", () => show({ zoom: root }));
byId("more").addEventListener("click", () => show({ tableRows: 4 * view.tableRows }));
byId("search").addEventListener("input", ({ target }) => search(target.value));
byId("flame").addEventListener("click", ({ target }) =>
  show({ zoom: nodeOfFrame.get(target) ?? view.zoom }),
);
explain(byId("flame"), describeFrame);

for (const heading of document.querySelectorAll("th")) {
  const sort = heading.dataset.key;
  const isNumber = heading.colSpan > 1;
  heading.addEventListener("click", () =>
    show({ sort, descending: view.sort === sort ? !view.descending : isNumber }),
  );
}

addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    search("");
    select({ ...everything, zoom: root });
  } else if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
});

drawAxis();
drawMarks();
drawLegend();
drawLanes();
select({});
showFacts();
document.body.dataset.ready = "true";
