// The page's timeline, history and waits, in a real browser. The traces are synthetic.
import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertTotalsAgree,
  boxOf,
  clickOn,
  colourAt,
  drag,
  fixture,
  folder,
  frameAt,
  goBack,
  isInSight,
  lookAt,
  open,
  page,
  press,
  settle,
  textOf,
  textsOf,
  tracemill,
  upTo,
  visit,
  writeTrace,
} from "./page-driver.mjs";

const MS = 1e6;
const phase = (from, length, words) =>
  `sample time=${from * MS} period=${MS} count=${length} ${words} frame function=main`;
const twoThreads = () =>
  writeTrace([
    phase(0, 5000, "pid=1 tid=1 thread=first frame function=a"),
    phase(0, 4000, "pid=1 tid=2 thread=second frame function=b"),
  ]);
const valueOf = (selector) => page.$eval(selector, (field) => field.value);

async function typeInto(selector, text) {
  await page.$eval(selector, (field) => (field.focus(), field.select()));
  await page.keyboard.type(text);
}

test("a current is drawn over the time that it is the mean of, as its energy counts", async () => {
  await open([fixture("counters/power-1.58.dat")]);
  const current = ".counter:nth-child(3) canvas";
  assert.equal(await textOf(".counter:nth-child(3) button"), "current, −120 to 183 mA");
  const isFilled = async (x, y) => (await colourAt(current, x, y))[3] > 0;
  const above = (y) => Promise.all([0.1, 0.4, 0.6, 0.78, 0.97].map((x) => isFilled(x, y)));
  assert.deepEqual(await above(0.06), [false, false, false, true, true]);
  assert.deepEqual(await above(0.45), [true, false, true, true, true]);
  assert.deepEqual(await above(0.85), [false, true, false, false, false]);
  const zeroLine = await Promise.all([0.1, 0.4].map((x) => colourAt(current, x, 20.5 / 34)));
  assert.deepEqual(zeroLine[0], zeroLine[1]);
  assert.equal(zeroLine[0][3], 255);
  await clickOn(".counter button", "current");
  assert.match(await textOf("#selection"), /250 samples from 750 ms to 1 s/);
  await assertTotalsAgree([fixture("counters/power-1.58.dat")]);
});

test("a counter is read by touch and by keyboard", async () => {
  await open([fixture("counters/power-1.58.dat")], { width: 390 });
  const current = ".counter:nth-child(3) canvas";
  const { x, y, width } = await boxOf(current);
  await page.touchscreen.tap(Math.round(x + 0.4 * width), Math.round(y + 10));
  await settle();
  assert.match(await textOf("#reading"), /^current: −120 mA on average from 250 ms to 500 ms/);
  assert.equal(await textOf("#selection"), "");
  await page.focus(".counter:nth-child(3) button");
  await press("Tab", "Home", "ArrowRight", "ArrowRight");
  assert.match(await textOf("#reading"), /^current: 120 mA on average from 500 ms to 750 ms/);
  await press("Enter");
  assert.equal(await textOf("#selection code"), "--since 500ms --until 750ms");
});

test("a range can be typed past the old one, and comes into view", async () => {
  const file = await open([twoThreads()]);
  await visit(`file://${file}#range=${1e9},${2e9}&view=${1e9},${2e9}`);
  await typeInto("#from", "3000");
  await press("Tab");
  assert.equal(await textOf("#range-problem"), "The end must be after the start.");
  assert.equal(await valueOf("#from"), "3000");
  await page.keyboard.type("3500");
  assert.equal(await textOf("#selection code"), "--since 3000ms --until 3500ms");
  await press("Tab");
  assert.equal(await textOf("#range-problem"), "");
  assert.notEqual(await lookAt("#lanes .plot", 0.5), await lookAt("#lanes .plot", 0.1));
  await goBack();
  assert.deepEqual([await valueOf("#from"), await valueOf("#to")], ["1000", "2000"]);
  await typeInto("#from", "9000");
  await press("Enter");
  assert.equal(await textOf("#range-problem"), "The trace ends at 5 s.");
  await press("Escape");
  assert.equal(await valueOf("#from"), "1000");
  assert.equal(await textOf("#selection code"), "--since 1000ms --until 2000ms");
});

test("totals over several inputs equal report's, wherever their clocks start", async () => {
  const made = (name, start, firstLines = []) => {
    const lines = upTo(300).map((n) => phase(start + n, 1, `tid=${name} frame function=f${n % 7}`));
    renameSync(writeTrace([...firstLines, ...lines]), join(folder, `${name}.tmill`));
    return `${name}.tmill`;
  };
  for (const words of [
    [fixture("itt/gaps.itt"), fixture("itt/v1.10.itt")],
    [made(1, 5000), made(2, 90000, [`counter time=${89990 * MS} measure=power:mW:1`])],
    [made(3, 5000, [phase(5020, 1, "tid=4 frame function=late")]), "2.tmill"],
  ]) {
    await open(words);
    for (const [from, to] of [
      [0.31, 0.57],
      [0.4, -0.1],
    ]) {
      await drag(from, to);
      assert.match(await textOf("#selection code"), /--until/);
      await assertTotalsAgree(words);
    }
  }
  await clickOn("#lanes .lane button", "thread 2");
  assert.match(await textOf("#selection code"), /--thread 2$/);
  await assertTotalsAgree(["3.tmill", "2.tmill"]);
});

test("a gap of one thread is on its lane, with its name and its time", async () => {
  await open([fixture("page/thread-gap.tmill")]);
  const [text] = await textsOf("#findings li");
  assert.match(text, /^stalled \(2\): 400 ms to 600 ms: gap: 200 samples missing/);
  assert.deepEqual(await textsOf(".lane button"), ["steady (1)", "stalled (2)"]);
  const isRed = async (lane) => {
    const [red, , blue] = await colourAt(`.lane:nth-child(${lane}) canvas`, 0.5, 0.05);
    return red > blue;
  };
  assert.deepEqual([await isRed(1), await isRed(2)], [false, true]);
  await clickOn("#findings button", "stalled");
  assert.match(await textOf("#selection code"), /--thread 2$/);
});

test("Back undoes one step, and Escape in a field leaves the rest alone", async () => {
  await open([twoThreads()]);
  await clickOn("#lanes button", "second");
  await drag(0.2, 0.4);
  const both = await textOf("#selection code");
  await page.type("#search", "mai");
  await press("Escape");
  assert.deepEqual([await valueOf("#search"), await textOf("#selection code")], ["", both]);
  await press("Escape", "Escape");
  assert.equal(await textOf("#selection"), "");
  await goBack();
  assert.equal(await textOf("#selection code"), both);
  await goBack();
  assert.equal(await valueOf("#search"), "mai");
  await goBack();
  assert.deepEqual([await valueOf("#search"), await textOf("#selection code")], ["", both]);
  await goBack();
  assert.equal(await textOf("#selection code"), "--thread 2");
  await goBack();
  assert.equal(await textOf("#selection"), "");
});

test("a thread that lacks the zoomed frame shows its own graph", async () => {
  await open([twoThreads()]);
  assert.equal(await frameAt(0.2, 2), "a");
  await page.mouse.down();
  await page.mouse.up();
  assert.equal(await frameAt(0.9, 2), "a");
  await clickOn("#lanes button", "second");
  assert.deepEqual([await frameAt(0.1, 2), await frameAt(0.9, 2)], ["b", "b"]);
});

test("a reload shows the selected thread, and Reset the first", async () => {
  const threads = upTo(260).map((n) => phase(0, 300 - n, `tid=${n + 1} frame function=f`));
  const file = await open([writeTrace(threads)]);
  for (const width of [1200, 390]) {
    await visit(`file://${file}#lanes=259`, width);
    assert.equal(await textOf(".lane [aria-pressed=true]"), "thread 260");
    assert.ok(await isInSight(".lane [aria-pressed=true]"));
  }
  await clickOn("#reset", "");
  assert.ok(await isInSight(".lane button"));
});

test("the shade of a range covers no name in a narrow window", async () => {
  await open([twoThreads()], { width: 390 });
  const looks = async () => [await lookAt(".lane button", 0.02), await lookAt("#lanes .plot", 0.1)];
  const [name, plot] = await looks();
  await drag(0.5, 0.8);
  const [nameThen, plotThen] = await looks();
  assert.equal(nameThen, name);
  assert.notEqual(plotThen, plot);
});

test("a waiter leads to its holder, and on along the chain", async () => {
  const waiting = (tid, thread, wait, name) =>
    phase(0, 100, `pid=1 tid=${tid} thread=${thread} ${wait} frame function=${name}`);
  await open([
    writeTrace([
      ...[1, 2].map((tid) => waiting(tid, "worker", "wait=lock object=mutex~<a> holder=3", "get")),
      waiting(3, "refresher", "wait=lock object=mutex~b holder=4", "refresh"),
      waiting(4, "writer", "wait=sleep", "nap"),
      waiting(5, "left", "wait=lock object=x holder=6", "one"),
      waiting(6, "right", "wait=lock object=y holder=5", "two"),
    ]),
  ]);
  const sentences = await textsOf("#waits .name");
  assert.match(sentences[0], /^Deadlock: left \(5\) waits in one for x that right \(6\) holds/);
  assert.equal(
    sentences[2],
    "2 threads wait in get for mutex <a> that refresher (3) holds, " +
      "which mostly waits in refresh for mutex b",
  );
  const { x, y } = await boxOf("#lanes .plot");
  await page.mouse.move(Math.round(x + 50), Math.round(y + 9));
  assert.match(await textOf("#tip"), /^worker \(1\) at .*\nwaits for mutex <a>, which refresher/);
  await clickOn("#waits .holder", "refresher");
  assert.equal(await textOf("#selection code"), "--thread 3");
  await clickOn("#waits .holder", "writer");
  assert.deepEqual(await textsOf("#waits .name"), ["writer (4) sleeps in nap"]);
  assert.equal(await frameAt(0.5, 2), "nap");
  const { waits } = JSON.parse(tracemill(["report", "--json", "made.tmill"]));
  await page.click("#reset");
  const shares = waits.map(({ self }) => `${(self / 6).toFixed(1)}%`);
  assert.deepEqual((await textsOf("#waits .share")).sort(), shares.sort());
});
