// What the Report menu writes, and the matrix of links.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../tools/drive.js";
import { setUpWorkbench } from "./harness.js";

const bench = setUpWorkbench({
  fp32: join(ROOT, "examples/precision/fp32"),
  fp16: join(ROOT, "examples/precision/fp16"),
  cluster: join(ROOT, "examples/ascend"),
});

test("a report holds the second run that is on the screen, as does the workbook of compare_accuracy", async () => {
  await bench.visit("fp32", "numerics", { with: bench.ids.fp16 });
  const finding = (await bench.page.locator(".findings h3").first().innerText()).replace(/\s*Rank \d+$/, "");
  expect(finding).toMatch(/overflows/);
  const page = (await bench.download("Report", "Every view as one HTML file")).bytes.toString();
  expect(page).toContain(finding);
  expect(page).not.toContain("No fault");
  const workbook = join(bench.folder, "accuracy.xlsx");
  writeFileSync(workbook, (await bench.download("Report", "Workbook of compare_accuracy")).bytes);
  const script = "import sys, zipfile; print(zipfile.ZipFile(sys.argv[1]).read('xl/workbook.xml'))";
  expect(execFileSync("python3", ["-c", script, workbook]).toString()).toMatch(/name="worker_/);
});

test("a run is exported as a trace and as a database", async () => {
  await bench.visit("cluster", "summary", { rank: "1" });
  const trace = JSON.parse((await bench.download("Report", "Chrome trace, for Perfetto")).bytes);
  expect(trace.traceEvents.length).toBeGreaterThan(10);
  expect((await bench.download("Report", "SQLite database")).bytes.toString("latin1", 0, 6)).toBe("SQLite");
});

test("a link that carried next to nothing is not judged, and its bandwidth has a unit", async () => {
  const columns = ["source_rank", "destination_rank", "link", "bytes", "bytes_per_second"].map((name) => ({ name }));
  const rows = [
    [0, 1, "HCCS", 100, 5e7],
    [1, 2, "HCCS", 1e9, 2e10],
  ];
  await bench.page.route("**/tables/link_matrix?*", (route) =>
    route.fulfill({ json: { columns, rows, matching_rows: 2 } }),
  );
  await bench.visit("cluster", "cluster");
  const matrix = bench.page.getByLabel("A row for each sender");
  await matrix.hover({ position: { x: 70, y: 5 } });
  await bench.text("[role=tooltip]").toMatch(/50.0 MB\/s.*Too little data/);
  const [red, , blue] = await matrix.evaluate((canvas) => [...canvas.getContext("2d").getImageData(70, 5, 1, 1).data]);
  expect(red).toBeLessThan(blue);
});

test("a recipe is chosen before its files are downloaded", async () => {
  await bench.visit("cluster", "cluster");
  await bench.button("Report").click();
  await bench.button("Files of a msprof-analyze recipe…").click();
  await bench.page.getByLabel("Mode", { exact: true }).selectOption("hccl_sum");
  await bench.page.getByLabel("Export type").selectOption("text");
  const [file] = await Promise.all([bench.page.waitForEvent("download"), bench.button("Save").click()]);
  expect(readFileSync(await file.path(), "latin1")).toContain("cluster_analysis_output/HcclSum/all_stats.csv");
});
