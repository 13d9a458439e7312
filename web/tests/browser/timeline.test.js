import { expect, test } from "vitest";
import { settled } from "../../tools/drive.js";
import { setUpWorkbench } from "./harness.js";
import { FORMULA, MARKUP } from "./synthetic.js";

const bench = setUpWorkbench();
const MS = 1e6;
const WHOLE = { window: `0,${30 * MS}` };
const canvas = () => bench.page.getByRole("img", { name: "Timeline" });
const lane = (label, index = 0) => bench.page.locator(".lane", { hasText: label }).nth(index);

function shownWindow() {
  const text = new URLSearchParams(bench.page.url().split("?").at(-1)).get("window") ?? "";
  return text.split(",").map((time) => time / MS);
}

/** The point of the page at that time in ms, in a row of a lane. */
async function pointAt(ms, label, { depth = 0, index = 0 } = {}) {
  const [start, end] = shownWindow();
  const [{ x, width }, { y }] = [await canvas().boundingBox(), await lane(label, index).boundingBox()];
  return [x + (width * (ms - start)) / (end - start), y + 12 + 18 * depth];
}

async function colorAt([x, y]) {
  const box = await canvas().boundingBox();
  return canvas().evaluate(
    (element, at) => [...element.getContext("2d").getImageData(...at, 1, 1).data].slice(0, 3),
    [x - box.x, y - box.y],
  );
}

async function drag(from, to) {
  const { mouse } = bench.page;
  await mouse.move(...from);
  await mouse.down();
  await mouse.move(...to, { steps: 3 });
  await mouse.up();
}

test("spans are drawn at their times, and a click shows arguments, shapes and launches", async () => {
  const { page } = bench;
  await bench.visit("training", "timeline", WHOLE);
  const [red, , blue] = await colorAt(await pointAt(4.9, "stream 7"));
  expect(blue - red).toBeGreaterThan(30);
  expect(await colorAt(await pointAt(7.7, "stream 7"))).toEqual([255, 255, 255]);
  await page.mouse.move(...(await pointAt(5.25, "stream 7")));
  await bench.text("[role=tooltip]").toBe(`${MARKUP} 500 µs`);
  await page.mouse.move(...(await pointAt(15, "queue")));
  await bench.text("[role=tooltip]").toMatch(/ 20$/);

  const plain = await canvas().screenshot();
  await page.mouse.click(...(await pointAt(12.8, "main thread", { depth: 2 })));
  await bench
    .text(".drawer")
    .toMatch(/aten::mm.*Duration 2.00 ms Self time 1.80 ms Device time 2.00 ms .*Step 2 .*\[\[32,64\],\[64,16\]\]/);
  expect((await canvas().screenshot()).equals(plain)).toBe(false);
  await page.getByRole("region", { name: "Launches" }).getByRole("button").click();
  await bench.text(".drawer").toMatch(/gemm_kernel.*Start 13.000000 ms .*grid \[4,2,1\].*LAUNCHED BY cudaLaunchKernel/);

  await page.locator(".drawer").getByRole("link", { name: "Kernels", exact: true }).click();
  await expect.poll(bench.rows).toEqual([expect.arrayContaining(["3", "6.00 ms"])]);
  await page.getByRole("link", { name: "Show on the timeline" }).click();
  await bench.text(".drawer").toMatch(/gemm_kernel.*Start 3.000000 ms/);
});

test("keys, wheel and dragging move the view, which the address keeps", async () => {
  const { page } = bench;
  const length = () => shownWindow()[1] - shownWindow()[0];
  await bench.visit("training", "timeline", { window: `${10 * MS},${20 * MS}` });
  await page.keyboard.down("Shift");
  await drag(await pointAt(15, "stream 7"), await pointAt(13, "stream 7"));
  await page.keyboard.up("Shift");
  await expect.poll(() => shownWindow()[0]).toBeCloseTo(12, 1);

  await page.mouse.move(...(await pointAt(12.01, "stream 7")));
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -100);
  await page.keyboard.up("Control");
  await expect.poll(length).toBeLessThan(8);
  expect(shownWindow()[0]).toBeCloseTo(12, 1);

  for (const [key, measure, sign] of [
    ["w", length, -1],
    ["s", length, 1],
    ["d", () => shownWindow()[0], 1],
    ["a", () => shownWindow()[0], -1],
  ]) {
    await bench.visit("training", "timeline", { window: `${10 * MS},${20 * MS}` });
    await bench.text(".rulers-corner").toContain("10.0 ms");
    const before = measure();
    await page.keyboard.press(key);
    await expect.poll(() => Math.sign(measure() - before)).toBe(sign);
  }
  await bench.button("Zoom in (W)").click();
  await expect.poll(length).toBeCloseTo(5);
  await page.reload();
  await bench.text(".rulers-corner").toContain("5.00 ms");
});

test("search steps through matches both ways, and opens what hides them", async () => {
  const { page } = bench;
  await bench.visit("training", "timeline", WHOLE);
  await lane("main thread").getByRole("button").first().click();
  await expect.poll(async () => (await lane("main thread").boundingBox()).height).toBe(24);
  await page.getByRole("searchbox").fill("ATEN::MM");
  await bench.text("output").toBe("1 of 3");
  expect((await lane("main thread").boundingBox()).height).toBe(4 * 18 + 6);
  await page.keyboard.press("Shift+Enter");
  await bench.text(".drawer").toContain("Start 21.500000 ms");
  await page.reload();
  await bench.text("output").toBe("3 of 3");
  await bench.button("Next match").click();
  await bench.text(".drawer").toContain("Start 1.500000 ms");
  await page.getByRole("searchbox").fill("no such span");
  await bench.text("output").toBe("No match");
});

test("a dragged range gives totals, and it or an operator can limit every page", async () => {
  const { page } = bench;
  const names = () => expect.poll(async () => (await bench.rows()).map(([name]) => name));
  await bench.visit("training", "timeline", WHOLE);
  await drag(await pointAt(5.7, "stream 7"), await pointAt(17.5, "stream 7"));
  await expect
    .poll(async () => (await bench.rows()).find(([name]) => name === FORMULA)?.slice(1, 4))
    .toEqual(["compute", "2", "2.00 ms"]);
  await names().toHaveLength(4);
  await page.mouse.click(...(await pointAt(16.5, "main thread", { depth: 1 })));
  await bench.text(".drawer h2").toContain("MmBackward0");
  await bench.button("Use as range").click();
  await page.getByRole("navigation").getByRole("link", { name: "Kernels" }).click();
  await names().toEqual([FORMULA]);
});

test("a rank whose collectives all end 2 ms late has its clock put back by that much", async () => {
  await bench.visit("ranks", "timeline", WHOLE);
  await bench.page.mouse.click(...(await pointAt(6.5, "stream 7", { index: 1 })));
  await bench.text(".drawer").toMatch(/=cmd.*Start 6.000000 ms .*Rank 1/);
});

test("a range dragged across ranks by clock selects on each what lay under it", async () => {
  // Rank 1 starts 2 ms later. From 3.2 to 4.7 ms, rank 0 launches MARKUP and rank 1 its GEMM.
  const { page } = bench;
  await bench.visit("apart", "timeline", WHOLE);
  const { y } = await page.locator(".ruler").boundingBox();
  const onRuler = async (ms) => [(await pointAt(ms, "stream 7"))[0], y + 5];
  await drag(await onRuler(3.2), await onRuler(4.7));
  await bench.button("Use as range").click();
  await page.getByRole("navigation").getByRole("link", { name: "Kernels" }).click();
  await expect
    .poll(async () => (await bench.rows()).map((cells) => cells.slice(0, 3)))
    .toEqual([
      ["gemm_kernel<float, 128, 64>", "1", "2.00 ms"],
      [MARKUP, "1", "500 µs"],
    ]);
});

test("ranks share a clock or a start, and a pinned track goes to the top", async () => {
  const { page } = bench;
  await bench.visit("apart", "timeline", WHOLE);
  await page.mouse.click(...(await pointAt(8.5, "stream 7", { index: 1 })));
  await bench.text(".drawer").toMatch(/=cmd.*Start 8.000000 ms .*Rank 1/);
  await bench.button("By start").click();
  await settled(page);
  await lane("stream 7", 1).hover();
  await lane("stream 7", 1).getByRole("button", { name: "Pin" }).click();
  await bench.text(".lane.pinned").toBe("Rank 1 · stream 7");
  await page.goto(`${page.url()}&window=${WHOLE.window}`);
  await bench.text(".rulers-corner").toContain("30.0 ms");
  await settled(page);
  expect((await lane("Rank 1 · stream 7").boundingBox()).y).toBe((await canvas().boundingBox()).y);
  await page.mouse.click(...(await pointAt(6.5, "Rank 1 · stream 7")));
  await bench.text(".drawer").toMatch(/=cmd.*Start 6.000000 ms .*Rank 1/);
});
