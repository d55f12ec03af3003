// The page of a comparison, in a real browser. The traces are synthetic.
import assert from "node:assert/strict";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  clickOn,
  colourAt,
  folder,
  open,
  readTable,
  textOf,
  textsOf,
  tracemill,
  upTo,
  writeTrace,
} from "./page-driver.mjs";

/** A run to its end for each load, with those milliseconds in each function, and some lost. */
function writeSide(name, loads, lengths) {
  mkdirSync(join(folder, name), { recursive: true });
  loads.forEach((load, run) => {
    let time = 0;
    const lines = upTo(20).flatMap(() =>
      Object.entries(lengths).map(([func, length]) => {
        const count = Math.round((length * load) / 20);
        const start = (time += count) - count;
        return `sample time=${start}000000 period=1000000 count=${count} tid=1 running frame function=${func} frame function=main`;
      }),
    );
    const lost = run ? [] : [`gap time=${time}000000 period=20000000 count=20`];
    renameSync(writeTrace([...lines, ...lost, "signal text=SIGILL"]), join(folder, name, `${run}`));
  });
  return name;
}

const headings = () => textsOf("#columns > *");
const inMs = (cell) =>
  Number.parseFloat(cell.replace("−", "-")) * ({ s: 1000, µs: 0.001 }[cell.match(/\S*s/)] ?? 1);

/** The sentences, and each function's figures, stars and verdict. */
async function assertAgreesWithDiff(words, verdict) {
  await open(words, { command: "diff" });
  const lines = String(tracemill(["diff", ...words])).trimEnd();
  assert.deepEqual(await textsOf("#verdict p"), lines.split("\n\n").at(-1).split("\n"));
  const result = JSON.parse(tracemill(["diff", "--json", ...words]));
  assert.equal(result.verdict, verdict);
  const [titles, rows] = [await headings(), await readTable()];
  assert.equal(rows.length, result.functions.length);
  for (const theirs of result.functions) {
    const ours = rows.find((cells) => cells.at(-1) === theirs.function);
    const words = { pass: "", fail: "fails", undecided: "undecided" };
    assert.equal(ours[titles.indexOf("Verdict")], words[theirs.verdict]);
    titles.forEach((title, column) => {
      const [, list, noun] = title.toLowerCase().match(/^(\w+) (\w+) ±$/) ?? [];
      if (!list) return;
      const { points, real, before_ns, after_ns, time_real } = theirs[list];
      const [change, isReal] =
        noun === "time" ? [(after_ns - before_ns) / 1e6, time_real] : [points, real];
      assert.ok(Math.abs(inMs(ours[column]) - change) <= 0.051, `${title}: ${ours} ${change}`);
      assert.equal(ours[column].endsWith("*"), isReal, `${title}: ${ours}`);
    });
  }
}

test("a comparison is coloured by change", async () => {
  writeFileSync(join(folder, "a"), "main;grows 2000\nmain;shrinks 8000\n");
  writeFileSync(join(folder, "b"), "main;grows.isra.0 5000\nmain;shrinks 5000\n");
  await assertAgreesWithDiff(["a", "b"], "fail");
  assert.deepEqual((await readTable())[0], [
    "+30.0*",
    "+30.0*",
    "20.0%",
    "50.0%",
    "fails",
    "grows",
  ]);
  const [shrunk, grown] = await Promise.all([0.4, 0.9].map((x) => colourAt("#frames", x, 0.85)));
  assert.ok(shrunk[2] > shrunk[0] && grown[0] > grown[2]);
});

test("a verdict stands beside the figure that it is of, as diff gives it", async () => {
  const loads = [1, 1.5, 1.1, 2, 1.2];
  const sides = [
    writeSide("main", loads, { faster: 400, slower: 200, steady: 400 }),
    writeSide("branch", loads, { faster: 200, slower: 600, steady: 400 }),
  ];
  await assertAgreesWithDiff(sides, "fail");
  assert.deepEqual((await headings()).slice(0, 6), [
    "Self share ±",
    "Total share ±",
    "Before",
    "After",
    "Verdict",
    "Total time ±",
  ]);
  await assertAgreesWithDiff([...sides, "--slower", "50", "--threshold", "50"], "pass");
  const noisy = writeSide("noisy", [2, 1, 2, 1.6, 1.5], { faster: 400, slower: 200, steady: 400 });
  await assertAgreesWithDiff(["main", noisy, "--slower", "10"], "undecided");
  await assertAgreesWithDiff([...sides, "--slower", "25"], "fail");
  assert.deepEqual(
    (await readTable()).filter((cells) => cells.includes("fails")).map((cells) => cells.at(-1)),
    ["slower"],
  );
});

test("a function shows before, after and change, under the change of the whole", async () => {
  const sides = [
    writeSide("one", [1], { grows: 480, shrinks: 500 }),
    writeSide("two", [1], { grows: 1680, shrinks: 300 }),
  ];
  await open([...sides, "--slower", "10"], { command: "diff" });
  assert.match(
    await textOf("#facts"),
    /Before: one, 1 s, 1 s elapsed.*After: two, 2 s, 2 s elapsed/,
  );
  assert.match(await textOf("#verdict"), /^The whole time changed by \+100\.0%/);
  await clickOn("#rows .name", "grows");
  assert.deepEqual(await textsOf("#changes th"), ["", "Before", "After", "Change", ""]);
  assert.deepEqual((await textsOf("#changes td")).slice(0, 5), [
    "Self time",
    "489.8 ms",
    "1.697 s",
    "+1.207 s*",
    "+120.7% of the whole",
  ]);
  assert.deepEqual(await textsOf("#callers .row > *"), ["489.8 ms", "1.697 s", "+1.207 s", "main"]);
});
