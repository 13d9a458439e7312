import { expect, test } from "vitest";
import { settled } from "../../tools/drive.js";
import { setUpWorkbench } from "./harness.js";
import { FORMULA, MARKUP } from "./synthetic.js";

const bench = setUpWorkbench();
const firstCells = (count) => expect.poll(async () => (await bench.rows()).map((row) => row.slice(0, count)));
const firstRow = (count) => expect.poll(async () => (await bench.rows())[0]?.slice(0, count));

test("the printed address opens the overview, and each chart leads to its evidence", async () => {
  const { page } = bench;
  await page.goto(bench.server.address);
  // The first step is cut short, so two of 10 ms count. Each has 3.5 of compute and 0.8 of communication.
  await bench.text(".share-parts").toMatch(/Compute 7.00 ms 35.0% .*1.60 ms 8.0% .*Idle 11.4 ms 57.0%/);
  await bench
    .text("[aria-label='Top kernels'] .bars")
    .toMatch(/gemm_kernel.* 6.00 ms =cmd.* 3.00 ms nccl.* 2.40 ms <img.* 1.50 ms/);
  await page.getByRole("img", { name: "Steps by stage" }).hover({ position: { x: 300, y: 100 } });
  // A forward kernel runs for 0.5 ms into the host's backward pass.
  await bench.text(".chart-tip").toMatch(/Step 2 .*Backward 2.50 ms Forward 4.50 ms .*Total 10.0 ms/);
  await page.getByRole("img", { name: "Steps by stage" }).click({ position: { x: 300, y: 100 } });
  await firstCells(3).toEqual([["0", "2", "10.0 ms"]]);
  await page.goBack();
  await page.getByRole("link", { name: FORMULA }).click();
  await firstCells(3).toEqual([[FORMULA, "3", "3.00 ms"]]);
});

test("ranks, steps and a range apply to every page, and a link reproduces them in another tab", async () => {
  const { page } = bench;
  await bench.visit("ranks", "kernels");
  await firstRow(3).toEqual([expect.stringContaining("gemm_kernel"), "6", "12.0 ms"]);
  for (const [menu, item] of [
    ["Rank", "Rank 1"],
    ["Step", "Step 2"],
    ["Step", "Step 3"],
  ]) {
    await bench.button(menu).click();
    await page.getByLabel(item, { exact: true }).click();
    await page.keyboard.press("Escape");
  }
  await firstRow(3).toEqual([expect.anything(), "2", "4.00 ms"]);
  await page.getByRole("navigation").getByRole("link", { name: "Steps" }).click();
  await firstCells(2).toEqual([
    ["1", "2"],
    ["1", "3"],
  ]);

  const other = await bench.newPage();
  await other.goto(page.url());
  await bench.button("Reset").click();
  await firstCells(1).toHaveLength(6);
  await expect.poll(() => bench.rows(other)).toHaveLength(2);

  await bench.visit("training", "kernels");
  await bench.button("Range").click();
  await page.getByLabel("From", { exact: true }).fill("4 ms");
  await page.getByLabel("To", { exact: true }).fill("soon");
  await bench.button("Apply to every page").click();
  await bench.text(".menu-form .danger").toContain("with its unit");
  await page.getByLabel("To", { exact: true }).fill("6ms");
  await bench.button("Apply to every page").click();
  await firstCells(2).toEqual([
    [FORMULA, "1"],
    [MARKUP, "1"],
  ]);
});

test("a long table is paged, sorted, filtered and downloaded", async () => {
  const { page } = bench;
  await bench.visit("many", "kernels");
  await firstRow(3).toEqual(["kernel_3000", "1", "3.00 ms"]);
  expect((await bench.rows()).length).toBeLessThan(60);
  await page.getByRole("grid").press("End");
  await bench.text(".row-details").toMatch(/Kernel kernel_1 .*Calls 1 Time 1.00 µs \(1,000 ns\)/);

  await page.keyboard.press("/");
  await page.keyboard.type("_25 time>1ms");
  await bench.text(".row-count").toBe("100 of 3,000 rows");
  await page.getByRole("grid").getByRole("button", { name: "Kernel" }).click();
  await firstRow(1).toEqual(["kernel_2500"]);
  const bar = await page
    .locator("[aria-rowindex='2'] > :nth-child(3) .cell-bar")
    .evaluate(({ style }) => parseFloat(style.scale));
  expect(bar).toBeCloseTo(2500 / 3000);
  await page.reload();
  await firstRow(1).toEqual(["kernel_2500"]);

  const csv = await bench.download("Download", "CSV");
  const lines = csv.bytes.toString().trim().split("\n");
  expect([csv.name, lines.length, lines[1]]).toEqual([
    "kernels.csv",
    101,
    expect.stringMatching(/^kernel_2500,.*,2500000,/),
  ]);
  expect((await bench.download("Download", "Excel workbook")).bytes.subarray(0, 2).toString()).toBe("PK");
});

test("an option is a control, and a refused one says why", async () => {
  bench.provoked = [400];
  await bench.visit("training", "ops");
  await bench.button("shape").click();
  await firstRow(2).toEqual(["aten::mm", "[[32,64],[64,16]]"]);
  await bench.visit("training", "ops", { "opt.by": "colour" });
  await bench.text("[role=alert]").toContain("colour");
});

test("a page without data is not offered, and says how to record it", async () => {
  const { page } = bench;
  await bench.visit("host");
  expect(await page.getByRole("navigation").getByRole("link", { name: "Kernels" }).count()).toBe(0);
  await page.getByText("Not recorded").click();
  await bench.text(".lacking section:has-text('Kernels')").toContain("ProfilerActivity");
  await bench.visit("host", "kernels");
  await bench.text(".how-to-record").toContain("ProfilerActivity");
});

test("names stay text on every page and in downloads", async () => {
  const { page } = bench;
  const pages = [
    ["summary"],
    ["kernels"],
    ["ops"],
    ["timeline", { find: "onerror" }],
    ["sql", { query: "SELECT name FROM kernels" }],
  ];
  for (const [name, params] of pages) {
    await bench.visit("training", name, params);
    await bench.text("main").toContain(MARKUP);
    expect(await page.locator("main img").count()).toBe(0);
  }
  expect((await bench.download("Download", "CSV")).bytes.toString()).not.toMatch(/^"?=cmd/m);
  const { bytes } = await bench.download("Report", "Every view as one HTML file");
  const report = await bench.newPage();
  await report.setContent(bytes.toString());
  expect(await report.locator("body").textContent()).toContain(MARKUP);
  expect(await report.locator("img[src=x]").count()).toBe(0);
});

test("the flame graph shows host and device time, both ways up", async () => {
  const { page } = bench;
  const canvas = page.getByRole("img", { name: "Flame graph" });
  await bench.visit("training", "flame");
  await bench.text(".flame-focus").toContain("Total 30.0 ms");
  await bench.button("Device time").click();
  await bench.text(".flame-focus").toContain("Total 12.9 ms");
  await page.getByRole("searchbox").fill("aten::mm");
  await bench.text(".toolbar").toContain("46.5% of the time");
  await bench.button("Bottom-up").click();
  await settled(page);
  await canvas.hover({ position: { x: 1100, y: 33 } });
  await bench.text("[role=tooltip]").toContain(`${MARKUP} Total 1.50 ms`);
  await canvas.click({ position: { x: 20, y: 33 } });
  await bench.text(".flame-focus").toMatch(/gemm_kernel.* Total 6.00 ms .*Calls 3/);
  await page.getByRole("link", { name: "Show on the timeline" }).click();
  await bench.text("output").toBe("1 of 3");
});

test("SQL runs typed queries, examples and tables of the schema, and explains a mistake", async () => {
  bench.provoked = [400];
  const { page } = bench;
  await bench.visit("training", "sql");
  const examples = await page.locator(".examples code").allTextContents();
  expect(examples.length).toBeGreaterThan(2);
  await page.locator(".examples button").first().click();
  await firstCells(1).not.toEqual([]);
  await page.getByLabel("Query").fill("SELECT sum(calls) AS calls, sum(time_ns) AS total_ns FROM kernels");
  await page.keyboard.press("Control+Enter");
  await firstCells(2).toEqual([["12", "12.9 ms"]]);
  await page.getByLabel("Query").fill("SELECT nonsense FROM kernels");
  await bench.button("Run").click();
  await bench.text("[role=alert]").toContain("nonsense");
  await bench.button("Show steps").click();
  await bench.text(".row-count").toBe("3 rows");
});

test("keys turn pages, change the theme and show their own list", async () => {
  const { page } = bench;
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await bench.visit("training");
  const light = await background();
  for (const key of "t]") await page.keyboard.press(key);
  await bench.text("[aria-current=page]").toBe("Timeline");
  await page.keyboard.press("?");
  await bench.text("dialog").toContain("Zoom in, out");
  await page.reload();
  await settled(page);
  expect(await background()).not.toBe(light);
});
