// The graph page, on the synthetic examples.
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../tools/drive.js";
import { setUpWorkbench } from "./harness.js";

const bench = setUpWorkbench({ npu: join(ROOT, "examples/qualcomm"), chip: join(ROOT, "examples/tenstorrent") });
const boxes = () => expect.poll(() => bench.page.locator(".graph canvas").getAttribute("aria-label"));
const drawn = () => bench.page.locator(".graph canvas").evaluate((canvas) => canvas.toDataURL());

test("search leads to an operator with its measured cost, and on to its neighbourhood", async () => {
  await bench.visit("npu", "graph");
  await boxes().toBe("Graph of 8 boxes");
  await bench.page.getByLabel("Find an operator").fill("gelu");
  await bench.page.keyboard.press("Enter");
  await bench.text(".graph aside").toMatch(/block0\/gelu Type Gelu Share 25.0%.*uint8 \[1,56,56,64\], scale/);
  await bench.button("Show its neighbourhood").click();
  await boxes().toBe("Graph of 4 boxes");
});

test("scopes collapse and expand, a click chooses a box, and the view pans and zooms", async () => {
  await bench.visit("npu", "graph");
  await bench.page.getByLabel("Collapse").selectOption("1");
  await boxes().toBe("Graph of 1 boxes");
  await bench.page.locator(".graph canvas").click();
  await bench.text(".graph aside").toMatch(/stage0\/ Holds 8 operators Share 100/);
  await bench.button("Expand").click();
  await boxes().toBe("Graph of 2 boxes");
  await bench.page.locator(".graph canvas").hover();
  const pictures = new Set([await drawn()]);
  await bench.page.mouse.wheel(0, -200);
  await expect.poll(async () => pictures.add(await drawn()).size).toBe(2);
  await bench.page.mouse.down();
  await bench.page.mouse.move(500, 500);
  await expect.poll(async () => pictures.add(await drawn()).size).toBeGreaterThan(2);
});

test("Tenstorrent's operations are a graph too, without their deallocations", async () => {
  await bench.visit("chip", "graph");
  await boxes().toBe("Graph of 5 boxes");
  await bench.button("Show deallocations").click();
  await boxes().toBe("Graph of 7 boxes");
});
