// The page in a real browser, which the tests that this imports share.
// The traces that are made here are synthetic.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import {
  assertTotalsAgree,
  boxOf,
  clickOn,
  close,
  colourAt,
  drag,
  fixture,
  folder,
  frameAt,
  isFirefox,
  isInSight,
  lookAt,
  open,
  page,
  press,
  readTable,
  reportOnSelection,
  settle,
  surprises,
  textOf,
  textsOf,
  tracemill,
  upTo,
  visit,
  writeTrace,
} from "./page-driver.mjs";
import "./timeline.test.mjs";
import "./comparison.test.mjs";

const capture = [fixture("pi/itt-2.01.dat"), "--symbols", fixture("pi/symbols")];
const openText = (input, options) => open(["-"], { input, ...options });
const dumpOf = (threads) =>
  upTo(threads)
    .map((n) => `Thread ${n + 1} (LWP ${n + 1}):\n#0  wait${n} ()\n#1  0x1 in main ()\n`)
    .join("");
const chosenFunction = () => textOf("#details h2");

after(async () => {
  await close();
  assert.deepEqual(surprises, []);
});

test("totals equal report's under each selection", async () => {
  await open([fixture("gdb/wcGDBLog.txt")]);
  await assertTotalsAgree([fixture("gdb/wcGDBLog.txt")]);
  await open(capture);
  await drag(0.25, 0.5);
  assert.match(await textOf("#selection"), /from 2[\d.]+ ms to [45][\d.]+ ms--since/);
  await assertTotalsAgree(capture);
  await page.click("#idle");
  await assertTotalsAgree(capture);
  await clickOn("#lanes button", "Racer (412)");
  await assertTotalsAgree(capture);
  await page.click("#clear");
  await clickOn(".group button", "Racer");
  assert.match(await textOf("#selection code"), /^--thread \d+ --thread \d+ --no-idle$/);
  await assertTotalsAgree(capture);
});

/** What `report` and folded stacks call the functions of a trace. */
function printedNames(words) {
  const lines = (...command) => String(tracemill([...command, ...words])).split("\n");
  const chains = lines("report", "--show", "paths", "--top", "0")
    .join("\n")
    .replace(/\n +< /g, " < ")
    .split("\n")
    .filter((line) => /^ *<?[\d.]+% /.test(line))
    .map((line) =>
      line.replace(
        /^ *\S+ +((\d+ threads|[^<]*?\(\d+\)|thread \d+)(, \w+)?: |(idle|waiting): )?/,
        "",
      ),
    );
  const rows = lines("report", "--show", "functions", "--top", "0").filter((line) =>
    /% .*% /.test(line),
  );
  const stacks = lines("convert", "--to", "folded", "-o", "-").filter(Boolean);
  return [
    ...chains.flatMap((chain) => chain.split(" < ")),
    ...rows.map((row) => row.slice(28).split("  ")[0]),
    ...stacks.flatMap((line) => line.replace(/ \d+$/, "").split(";")),
  ].filter((name) => name !== "...");
}

test("the search finds every name that is printed or drawn, and no two are drawn alike", async () => {
  const folders = ["dumps", "gdb", "logs", "profiles"].flatMap((name) =>
    readdirSync(fixture(name))
      .filter((file) => /\.(txt|folded|gz)$/.test(file) && !/^perf.*report/.test(file))
      .map((file) => [fixture(`${name}/${file}`)]),
  );
  for (const words of [capture, capture.slice(0, 1), ...folders]) {
    await open(words);
    const listed = JSON.parse(await textOf("#data")).functions;
    const drawn = upTo(listed.length / 5).map((n) => listed[5 * n + 1] || listed[5 * n]);
    assert.equal(new Set(drawn).size, drawn.length, words[0]);
    const cut = drawn.map((name) => `${name.slice(0, 9)}…`);
    const unfound = await page.evaluate(
      (names) =>
        names.filter((name) => {
          const field = document.getElementById("search");
          field.value = name;
          field.dispatchEvent(new Event("input"));
          return document.getElementById("matches").textContent === "No match";
        }),
      [...new Set([...printedNames(words), ...drawn, ...cut, "no such function"])],
    );
    assert.deepEqual(unfound, ["no such function"], words[0]);
  }
});

test("values and late clocks agree too", async () => {
  const lines = upTo(200).map(
    (n) =>
      `sample time=${17n * 10n ** 17n + BigInt(n * 997)} tid=${n % 3} measure=bytes::${n} frame function=f${n % 7}`,
  );
  const words = [writeTrace(lines)];
  await open(words);
  await drag(0.3, 0.7);
  await assertTotalsAgree(words);
});

test("calls have a count, a mean and a longest, also in a range", async () => {
  const call = (start, length) => [
    `entry time=${start} depth=1 frame function=f`,
    `exit time=${start + length} depth=1 frame function=f`,
  ];
  const words = [
    writeTrace([
      "entry time=0 depth=0 frame function=main",
      ...upTo(9).flatMap((n) => call(n * 100, 10 * n)),
      "exit time=900 depth=0 frame function=main",
    ]),
  ];
  await open(words);
  for (const select of [settle, () => drag(0.35, 0.82)]) {
    await select();
    const f = (await reportOnSelection(words)).calls.find((row) => row.function === "f");
    const cells = (await readTable()).find((row) => row.at(-1) === "f");
    assert.deepEqual(cells.slice(3, 7), [
      `${f.total_ns} ns`,
      `${f.count}`,
      `${f.mean_ns} ns`,
      `${f.longest_ns} ns`,
    ]);
  }
});

test("every thread of a large dump is counted and has a lane", async () => {
  await openText(dumpOf(362));
  assert.match(await textOf("#facts"), /362 threads/);
  assert.equal((await textsOf(".lane")).length, 362);
});

test("a snapshot has no time, and all its threads are in reach", async () => {
  await openText(`TS 1700000000.5\n${dumpOf(42)}`);
  assert.match(await textOf("#facts"), /a snapshot/);
  assert.doesNotMatch(await textOf("#facts"), /over/);
  assert.deepEqual(await textsOf(".plot"), []);
  await clickOn("#expand", "All 42");
  assert.ok(await page.$eval("#lanes", (lanes) => lanes.scrollHeight <= lanes.clientHeight));
  await clickOn("#lanes button", "thread 42");
  assert.deepEqual(
    (await readTable()).map((cells) => cells[4]),
    ["wait41", "main"],
  );
});

test("each input and each finding shows, and a finding leads to its moment", async () => {
  await open([fixture("itt/gaps.itt"), fixture("itt/cut-short.itt")]);
  assert.deepEqual(await textsOf(".group"), [
    "gaps.itt: 694 samples, 211 missing",
    "cut-short.itt: 39 samples",
  ]);
  assert.deepEqual(
    (await textsOf("#findings li")).map((text) => text.split(": ").slice(2, -1).join()),
    ["gap", "gap", "gap", "offset 1109,truncated"],
  );
  assert.equal((await colourAt(".findings canvas", 109.5 / 906, 0.5))[3], 255);
  await clickOn("#findings button", "gaps.itt: 108 ms to 109 ms: gap");
  assert.match(await textOf("#selection"), /from 98 ms to 119 ms/);
  const loads = await Promise.all([0.4, 0.5].map((x) => colourAt("#lanes canvas", x, 0.8)));
  assert.deepEqual(
    loads.map((colour) => colour[3]),
    [255, 0],
  );
});

test("a long name can be selected and copied whole", async () => {
  const name = `space::find<${"Argument, ".repeat(40)}Last>(int)`;
  await openText(`main;${name} 1\n`);
  await page.click("#rows .name", { count: 3 });
  assert.equal(await page.evaluate(() => String(getSelection()).trim()), name);
  await page.evaluate(() =>
    addEventListener("copy", () => (window.copied = String(getSelection()).trim())),
  );
  await page.focus("#functions");
  await page.keyboard.press("Home");
  await page.click("#copy");
  assert.equal(await page.evaluate(() => window.copied), name);
});

test("a row is one function, with its callers, callees and source lines", async () => {
  writeFileSync(join(folder, "net.c"), "first\n  the hot line\n");
  const sample = (count, ...names) =>
    `sample count=${count} ${names.map((name) => `frame function=${name}`).join(" ")}`;
  await open([
    writeTrace([
      sample(9, "epoll_wait", "main"),
      sample(4, "poll file=net.c line=2", "a", "main"),
      sample(3, "ppoll", "poll", "poll", "b", "main"),
    ]),
  ]);
  await clickOn("#rows .name", "poll");
  assert.equal(await chosenFunction(), "poll");
  assert.deepEqual(await textsOf("#callers .row"), ["25.0%4a", "18.8%3b", "18.8%3poll"]);
  assert.deepEqual(await textsOf("#callees .row"), ["18.8%3poll", "18.8%3ppoll"]);
  assert.deepEqual(await textsOf("#lines .row"), ["25.0%4net.c:2the hot line"]);
  await clickOn("#callers button", "b");
  assert.equal(await chosenFunction(), "b");
});

test("a search leads to a match that is tiny, or outside the zoom", async () => {
  await openText("main;large;part 100000\nmain;other 50000\nmain;rare;needle 1\n");
  assert.equal(await frameAt(0.3, 2), "large");
  await page.mouse.down();
  await page.mouse.up();
  assert.equal(await frameAt(0.9, 3), "part");
  await page.type("#search", "NEED");
  assert.equal(await textOf("#matches"), "<0.1% in 1 frame, 1 outside the zoom");
  await page.keyboard.press("Enter");
  assert.equal(await frameAt(0.5, 3), "needle");
});

test("Enter selects each match and brings it into view", async () => {
  const deep = upTo(60).map((n) => `f${n}`);
  await openText(`main;other 900\nmain;${deep.join(";")};needle 60\nmain;needle_too 40\n`);
  await page.setViewport({ width: 1200, height: 400 });
  await page.click("#rows .name");
  await page.type("#search", "needle");
  for (const [name, depth] of [
    ["needle", 62],
    ["needle_too", 2],
    ["needle", 62],
  ]) {
    await press("Enter");
    assert.equal(await chosenFunction(), name);
    const scrolled = await page.$eval("#graph", (graph) => graph.scrollTop);
    const fraction = await page.$eval(
      "#frames",
      (canvas, top) => {
        const { data } = canvas.getContext("2d").getImageData(0, top + 5, canvas.width, 1);
        return (
          data.findIndex((_, i) => i % 4 === 0 && data[i] - data[i + 1] > 50) / 4 / canvas.width
        );
      },
      depth * 20 - scrolled,
    );
    assert.equal(await frameAt(fraction + 0.02, depth - scrolled / 20), name);
  }
});

test("a new order, and Reset, show the top row", async () => {
  await openText(
    upTo(200)
      .map((n) => `n${1000 + n} ${n + 1}\n`)
      .join(""),
  );
  for (const [selector, text, top] of [
    ["#columns button", "Function", "n1000"],
    ["#reset", "", "n1199"],
    ["#reset", "", "n1199"],
  ]) {
    await page.$eval("#functions", (table) => (table.scrollTop = 2000));
    await settle();
    await clickOn(selector, text);
    assert.equal(await textOf("#rows .name"), top);
    assert.ok(await isInSight("#rows .name"));
  }
});

test("frames too narrow to draw are shown as such, at every depth", async () => {
  const narrow = upTo(4000).map((n) => `main;f${n};leaf ${n === 7 ? 2 : 1}\n`);
  await openText(`main;wide 5999\n${narrow.join("")}`);
  for (const depth of [2, 3]) assert.equal(await frameAt(0.8, depth), "4,000 narrow frames");
  assert.match(await textOf("#tip"), /40\.0% together/);
  assert.equal((await colourAt("#frames", 0.9, 0.6))[3], 255);
  await frameAt(0.8, 2);
  await page.mouse.down();
  await page.mouse.up();
  assert.equal(await frameAt(0.2, 2), "f7");
});

test("a long source line can be read whole", async () => {
  const text = `total = ${upTo(30)
    .map((n) => `term_${n}`)
    .join(" + ")};`;
  writeFileSync(join(folder, "long.c"), `${text}\n`);
  const words = [writeTrace(["sample frame function=sum file=long.c line=1"])];
  for (const width of [1200, 390]) {
    await open(words, { width });
    await clickOn("#rows .name", "sum");
    assert.equal(await textOf("#lines code"), text);
    const [line, list] = [await boxOf("#lines code"), await boxOf("#lines")];
    assert.ok(line.x + line.width <= list.x + list.width);
    assert.ok(line.y + line.height <= list.y + list.height);
  }
});

test("the keyboard alone reaches a range, frames and rows", async () => {
  await open(capture);
  const tabTo = async (id) => {
    for (
      let presses = 0;
      (await page.evaluate(() => document.activeElement.id)) !== id;
      presses++
    ) {
      assert.ok(presses < 40, `${id} is out of reach`);
      await page.keyboard.press("Tab");
    }
  };
  for (const [id, text] of [
    ["from", "100"],
    ["to", "250"],
  ]) {
    await tabTo(id);
    await page.keyboard.type(text);
  }
  await tabTo("graph");
  assert.equal(await textOf("#selection code"), "--since 100ms --until 250ms");
  for (const key of ["ArrowDown", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  const names = (await readTable()).map((cells) => cells[4]);
  assert.ok(names.includes(await chosenFunction()));
  assert.ok((await textOf("#frame")).startsWith(await chosenFunction()));
  await tabTo("functions");
  for (const key of ["Home", "ArrowDown"]) await page.keyboard.press(key);
  assert.equal(await chosenFunction(), names[1]);
});

test("a narrow window has room for names, and a swipe selects nothing", async () => {
  await open(capture, { width: 390 });
  assert.ok((await boxOf("#rows .name")).width > 200);
  assert.ok((await boxOf(".lane button")).width > 300);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  const touchAction = await page.$eval("#lanes .plot", (plot) => {
    const touch = (type, clientX) =>
      plot.dispatchEvent(new PointerEvent(type, { bubbles: true, clientX, pointerType: "touch" }));
    for (const [type, x] of [
      ["down", 50],
      ["move", 58],
      ["cancel", 58],
      ["move", 200],
      ["down", 200],
      ["up", 200],
    ])
      touch(`pointer${type}`, x);
    return getComputedStyle(plot).touchAction;
  });
  assert.equal(touchAction, "pan-y");
  assert.equal(await textOf("#selection"), "");
});

test("a trace too large to keep exactly is small, has few elements, and still agrees", async () => {
  let seed = 1;
  const draw = (count) => (seed = (seed * 48271) % 2147483647) % count;
  const words = [
    writeTrace(
      upTo(900000).map(
        (n) => `sample time=${n}000 period=1000 tid=1 frame function=f${draw(1500)}`,
      ),
    ),
  ];
  assert.ok(statSync(await open(words)).size < 5e6);
  assert.match(await textOf("#legend"), /Times are kept to/);
  await drag(0.2, 0.6);
  await assertTotalsAgree(words);
  assert.ok((await textsOf("body *")).length < 400);
});

test("a range stands out on a busy lane, and dark mode repaints it", async () => {
  await open([writeTrace(["sample time=0 period=1000 count=1000 tid=1 frame function=f"])]);
  await drag(0.25, 0.5);
  const look = (at) => lookAt("#lanes .plot", at);
  assert.notEqual(await look(0.4), await look(0.8));
  assert.equal(await look(0.1), await look(0.8));
  const colours = () =>
    Promise.all([colourAt("#lanes canvas", 0.4, 0.5), colourAt("#frames", 0.9, 0.7)]);
  const light = await colours();
  // Firefox has no way to change the system's scheme while a page is open.
  if (isFirefox) await page.click("#theme");
  else await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
  await settle();
  (await colours()).forEach((colour, i) => assert.ok(colour[1] < light[i][1]));
  if (!isFirefox) await page.emulateMediaFeatures([]);
});

test("the chart in time order, and counters and marks as tracks", async () => {
  const phase = (n, name) =>
    `sample time=${n * 100} period=1 count=100 tid=1 frame function=${name} frame function=main`;
  await open([
    writeTrace([
      phase(0, "a"),
      "counter time=0 measure=power:mW:40",
      phase(1, "b"),
      "mark time=150 frame function=key",
      "counter time=150 measure=power:mW:90",
      phase(2, "a"),
    ]),
  ]);
  assert.deepEqual(await textsOf("#tracks .plain"), ["Time", "Marks", "power, up to 90 mW"]);
  const tops = await Promise.all([0.2, 0.8].map((x) => colourAt(".counter canvas", x, 0.3)));
  assert.deepEqual(
    tops.map((colour) => colour[3] > 0),
    [false, true],
  );
  await clickOn("#charts button", "In time order");
  assert.deepEqual(
    [await frameAt(0.1, 2), await frameAt(0.5, 2), await frameAt(0.9, 2)],
    ["a", "b", "a"],
  );
});

test("the URL keeps the selection", async () => {
  await open(capture);
  await drag(0.25, 0.5);
  await clickOn("#lanes button", "Racer (412)");
  await page.click("#rows .name");
  await page.waitForFunction(() => location.hash.includes("func="));
  const before = [await textOf("#selection"), await chosenFunction()];
  await visit(await page.evaluate(() => location.href));
  assert.deepEqual([await textOf("#selection"), await chosenFunction()], before);
});

test("markup and direction overrides in a name stay text", async () => {
  const name = "</script><img src=x onerror=alert(1)>";
  const file = await openText(`Thread 1 (LWP 1 "<!--${name}"):\n#0  ${name}\u202e ()\n`);
  assert.equal(await frameAt(0.5, 1), `${name}\\u202e`);
  assert.deepEqual(await textsOf("img"), []);
  assert.ok(!readFileSync(file, "utf8").includes("<img"));
});

test("a trace with no samples, and one 10,000 deep, still open", async () => {
  await open([fixture("itt/v2.01.itt")]);
  assert.match(await textOf("#facts"), /^0 samples/);
  await openText(
    `m 1\n${upTo(10000)
      .map((n) => `f${n}`)
      .join(";")} 9\n`,
  );
  assert.equal(await frameAt(0.5, 3), "f2");
});
