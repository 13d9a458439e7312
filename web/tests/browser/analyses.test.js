// The pictures of compare, cluster, whatif and the critical path, on synthetic ranks.
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { setUpWorkbench } from "./harness.js";

/** In each of four steps a rank multiplies for its own number of milliseconds, and then all reduce together. */
function writeRanks(name, times) {
  const folder = join(mkdtempSync(join(tmpdir(), "opscope-")), name);
  mkdirSync(folder);
  const step = (Math.max(...times) + 1) * 1000;
  times.forEach((time, rank) => {
    const span = (cat, title, ts, dur) => ({ ph: "X", cat, name: title, pid: 1, tid: 1, ts, dur });
    const traceEvents = [0, 1, 2, 3].flatMap((number) => [
      span("user_annotation", `ProfilerStep#${number}`, number * step, step),
      span("cpu_op", "aten::mm", number * step, time * 1000),
      span("user_annotation", "gloo:all_reduce", number * step + time * 1000, step - time * 1000),
    ]);
    writeFileSync(
      join(folder, `${rank}.json`),
      JSON.stringify({ distributedInfo: { rank, world_size: times.length }, traceEvents }),
    );
  });
  return folder;
}

const bench = setUpWorkbench({
  fast: writeRanks("fast", [8]),
  slow: writeRanks("slow", [12]),
  job: writeRanks("job", [5, 9, 5]),
});

test("a comparison has a waterfall, aligned steps and a differential flame graph", async () => {
  await bench.visit("fast", "compare");
  await bench.page.getByRole("combobox", { name: /^New/ }).selectOption({ label: "slow" });
  await bench.text("[aria-label='From base to new']").toMatch(/Base\s*9.00 ms\s*aten::mm\s*\+4.00 ms\s*New\s*13.0 ms/);
  await bench.text(".aligned").toMatch(/host, base.*aten::mm.*host, new/s);
  await bench.page.locator(".differential").getByRole("button", { name: "aten::mm" }).click();
  await bench.text(".differential").not.toMatch(/All/);
});

test("the heat map leads to the straggler's timeline, at the step that was clicked", async () => {
  await bench.visit("job", "cluster");
  await bench.text(".findings").toMatch(/Rank 1/);
  await bench.page
    .getByRole("img", { name: /column for each rank/ })
    .click({ position: { x: 64 + 120 + 5, y: 2 * 22 + 5 } });
  await expect.poll(() => bench.page.url()).toMatch(/timeline\?rank=1&step=2/);
  // One step of 10 ms, and a margin of 3% on each side.
  await bench.text(".rulers-corner").toContain("10.6 ms");
});

test("a slider speeds an operator up, and the path shows on the timeline", async () => {
  await bench.visit("fast", "whatif");
  const slider = bench.page.getByRole("slider", { name: "aten::mm" });
  for (let quarter = 0; quarter < 4; quarter++) await slider.press("ArrowRight");
  await bench.text(".facts").toMatch(/9.00 ms to 5.00 ms/);
  await bench.page.getByRole("link", { name: /critical path on the timeline/ }).click();
  const redPixels = (canvas) =>
    new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer).filter(
      (pixel) => pixel === 0xff4d48e5,
    ).length;
  await expect.poll(() => bench.page.locator(".timeline canvas").last().evaluate(redPixels)).toBeGreaterThan(1000);
});
