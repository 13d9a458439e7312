// Every page that is offered, on recorded profiles: the bundled example always, and the corpus where it is present.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { formatDuration } from "../../src/core/format/units";
import { ROOT, settled } from "../../tools/drive.js";
import { setUpWorkbench } from "./harness.js";

const CORPUS = join(ROOT, "../shared/corpus/pytorch");
const hasCorpus = existsSync(CORPUS);
const PRECISION = join(CORPUS, "../paddle-precision/synthetic-attention-dynamic");
const bench = setUpWorkbench({
  example: join(ROOT, "examples/pytorch-cpu/trace.json.gz"),
  ...(hasCorpus && { fp32: join(PRECISION, "fp32"), fp16: join(PRECISION, "fp16") }),
  ...(hasCorpus && { resnet: join(CORPUS, "mi300-ddp-resnet"), dlrm: join(CORPUS, "v100-dlrm-8-ranks") }),
});

const expected = (file) => JSON.parse(readFileSync(join(CORPUS, "expected/figures.json"), "utf8"))[file];

function colorsOn(canvas) {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return new Set(new Uint32Array(data.buffer)).size;
}

async function visitEveryPage(run) {
  const { page } = bench;
  await bench.visit(run);
  const links = await page.locator("nav > a:not(.not-recorded)").all();
  expect(links.length).toBeGreaterThan(5);
  for (const link of links) {
    const title = await link.innerText();
    await link.click();
    await bench.text("[aria-current=page]").toBe(title);
    await settled(page);
    expect(await page.getByRole("alert").allInnerTexts(), title).toEqual([]);
    expect(await page.innerText("main"), title).not.toMatch(/NaN|undefined|\[object/);
    expect(
      await page.locator("main :is([role=grid], canvas, .examples button, .notice)").count(),
      title,
    ).toBeGreaterThan(0);
    for (const canvas of await page.locator("main canvas").all())
      expect(await canvas.evaluate(colorsOn), title).toBeGreaterThan(20);
  }
}

test("every page of the example shows something", () => visitEveryPage("example"));

test.skipIf(!hasCorpus)(
  "every page of a GPU trace shows something, and the overview has the expected figures",
  async () => {
    await visitEveryPage("resnet");
    await bench.visit("resnet");
    const figures = expected("mi300-ddp-resnet/trace.json.gz");
    await bench.text("main").toContain("from 18.6 ms to 19.0 ms");
    await bench.text("main").toContain(formatDuration(figures.compute_ns));
    await bench.text("[aria-label='Top kernels'] .bars a:first-child").toContain(formatDuration(figures.top_kernel_ns));
  },
);

test.skipIf(!hasCorpus)("one rank of eight has its own figures in the flame graph and SQL", async () => {
  const figures = expected("v100-dlrm-8-ranks/rank5.json.gz");
  await bench.visit("dlrm", "flame", { rank: "5", time: "device" });
  await bench.text(".flame-focus").toContain(`Total ${formatDuration(figures.device_time_ns)}`);
  await bench.visit("dlrm", "sql", { rank: "5", query: "SELECT sum(calls) FROM kernels" });
  await expect.poll(bench.rows).toEqual([[String(figures.device_events)]]);
});

test("dragging across a line chart zooms it, and the address keeps the zoom", async () => {
  const { page } = bench;
  await bench.visit("example", "memory");
  const plot = page.locator(".plot.lines").first();
  const { width } = await plot.boundingBox();
  async function millisecondsAt(share) {
    await plot.hover({ position: { x: share * width, y: 100 } });
    return Number(/Time\s*([\d.]+) ms/.exec(await plot.locator(".chart-tip").innerText())[1]);
  }
  const [from, to] = [await millisecondsAt(0.25), await millisecondsAt(0.5)];
  await page.mouse.down();
  await plot.hover({ position: { x: 0.25 * width, y: 100 } });
  await page.mouse.up();
  await bench.button("Reset zoom").waitFor();
  await page.reload();
  await settled(page);
  await expect.poll(() => millisecondsAt(0.8)).toSatisfy((time) => time > (from + to) / 2 && time <= to);
});

test.skipIf(!hasCorpus)("a view of two runs takes the other from those that are open", async () => {
  const { page } = bench;
  await bench.visit("fp32", "summary");
  await bench.page
    .locator(".signposts")
    .getByRole("link", { name: /Numerics/ })
    .click();
  expect(await page.getByRole("link", { name: "Timeline", exact: true }).count()).toBe(0);
  await page.getByRole("combobox", { name: "Test" }).selectOption({ label: "fp16" });
  await bench.text(".findings h3").toMatch(/matmul overflows/);
  await bench.button("Swap the runs").click();
  await bench.text(".run-switch").toBe("fp16");
});
