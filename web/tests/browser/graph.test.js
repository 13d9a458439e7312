// The graph page, on the synthetic examples.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { removeFolder, ROOT, scratchFolder } from "../../tools/drive.js";
import { setUpWorkbench } from "./harness.js";

const folder = scratchFolder();
afterAll(() => removeFolder(folder));

/** A program whose two methods have tensors of the same names, of 4 and of 8 values, with an ETDump of the first. */
function writeProgram() {
  const script = `
import pathlib, sys
from synthetic_edge import etdump, split_inference
from synthetic_pte import split_program
folder = pathlib.Path(sys.argv[1])
folder.mkdir()
(folder / "model.pte").write_bytes(split_program([bytes(32)] * 2, methods=("forward", "prefill"), widths=(4, 8)))
(folder / "run.etdp").write_bytes(etdump([split_inference()]))`;
  execFileSync("python3", ["-B", "-c", script, join(folder, "program")], { cwd: join(ROOT, "tests/program") });
  return join(folder, "program");
}

function writePerChannel() {
  const axis_scale_offset = { axis: 0, scale_offsets: [0.5, 0.25].map((scale) => ({ scale, offset: 0 })) };
  const weight = {
    type: 4,
    data_type: 0x308,
    dims: [2, 4],
    quant_params: { definition: 1, encoding: 1, axis_scale_offset },
  };
  const tensors = { weight, out: { type: 1, data_type: 0x232, dims: [2] } };
  const nodes = { dense: { type: "FullyConnected", input_names: ["weight"], output_names: ["out"] } };
  writeFileSync(join(folder, "net.json"), JSON.stringify({ "model.cpp": "N/A", graph: { tensors, nodes } }));
  return join(folder, "net.json");
}

const bench = setUpWorkbench({
  npu: join(ROOT, "examples/qualcomm"),
  chip: join(ROOT, "examples/tenstorrent"),
  program: writeProgram(),
  channels: writePerChannel(),
});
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

test("each method shows its own tensors, and what ran on the CPU says so with its cost", async () => {
  await bench.visit("program", "graph", { node: "1" });
  await bench.text(".graph aside").toMatch(/erf_1.*The CPU, not delegated Share 30.0%.*value_1 float32 \[1,4\]/);
  await bench.visit("program", "graph", { node: "4" });
  await bench.text(".graph aside").toMatch(/erf_1.*value_1 float32 \[1,8\]/);
});

test("a row selects its node, and Find reaches beyond a neighbourhood and into closed scopes", async () => {
  await bench.visit("npu", "graph", { depth: "1" });
  const row = bench.page.locator("[role=row][aria-rowindex='2']");
  const name = await row.locator("> *").first().textContent();
  await row.click();
  await bench.text(".graph aside").toContain(`Name ${name}`);
  await bench.visit("npu", "graph", { near: "0" });
  await bench.page.getByLabel("Find an operator").fill("block1/conv2");
  await bench.page.keyboard.press("Enter");
  await bench.text(".graph aside").toMatch(/Name stage0\/block1\/conv2/);
});

test("the panel lists the scale of each channel, and the workbook of scales can be downloaded", async () => {
  await bench.visit("channels", "graph", { node: "0" });
  await bench.page.getByText("2 scales along axis 0").click();
  await bench.text(".graph aside").toMatch(/0: 0.5, zero point 0 1: 0.25/);
  const { name, bytes } = await bench.download("Report", "Workbook of parameters and scales");
  expect([name, bytes.toString("latin1", 0, 2)]).toEqual(["scales.xlsx", "PK"]);
});

test("the NPU's chart tells its series apart, and a clock turns cycles into times", async () => {
  await bench.visit("npu", "npu");
  await bench.text(".charts").toMatch(/Of work.*Of the path/);
  await bench.page.getByLabel("Clock in MHz").fill("500");
  await bench.page.keyboard.press("Enter");
  await bench.text(".facts").toMatch(/Clock 500 MHz/);
});
