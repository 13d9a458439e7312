// The pages of on-chip memory, traffic and topology, on the synthetic example.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { removeFolder, ROOT, scratchFolder } from "../../tools/drive.js";
import { setUpWorkbench } from "./harness.js";

const chip = join(ROOT, "examples/tenstorrent");
const folder = scratchFolder();
afterAll(() => removeFolder(folder));

/** Two timelines in two folders; the second has one timestep. */
function writeTimelines() {
  mkdirSync(join(folder, "timelines/short"), { recursive: true });
  copyFileSync(join(chip, "synthetic.npeviz"), join(folder, "timelines/a.npeviz"));
  const timeline = JSON.parse(readFileSync(join(chip, "synthetic.npeviz"), "utf8"));
  timeline.timestep_data.length = 1;
  writeFileSync(join(folder, "timelines/short/b.npeviz"), JSON.stringify(timeline));
  return join(folder, "timelines");
}

function writeTwoRanks() {
  execFileSync("python3", ["-B", join(ROOT, "tests/program/synthetic_two_ranks.py"), join(folder, "db.sqlite")]);
  return join(folder, "db.sqlite");
}

const bench = setUpWorkbench({ chip, timelines: writeTimelines(), ranks: writeTwoRanks() });
const count = (selector) => expect.poll(() => bench.page.locator(selector).count());

test("an operation opens at the peak, marks a tensor everywhere, and steps with the arrow keys", async () => {
  await bench.visit("chip", "operation");
  await bench.text(".facts").toMatch(/4 ttnn.matmul.*928 KiB/);
  await bench.page.getByRole("button", { name: /^input 3/ }).hover();
  await count("[data-tensor='3'].chosen").toBe(3);
  await count("[aria-label='Core grid'] .chosen").toBe(64);
  await bench.page.keyboard.press("ArrowRight");
  await bench.text(".facts").toMatch(/5 ttnn.deallocate/);
});

test("the buffers page names the late tensor and leads to an operation", async () => {
  await bench.visit("chip", "buffers");
  await bench.text(".findings").toMatch(/Tensor 2 is still in L1/);
  await bench.page.getByLabel("9 buffers in L1").click({ position: { x: 5, y: 5 } });
  await bench.text(".facts").toMatch(/1 ttnn.from_torch/);
});

test("a chosen tensor stays chosen from one operation to the next", async () => {
  await bench.visit("chip", "operation");
  await bench.page.getByRole("button", { name: /^input 3/ }).click();
  await bench.button("Previous operation").click();
  await bench.text(".facts").toMatch(/3 ttnn/);
  await bench.text(".picture h2").toMatch(/Cores that hold tensor 3/);
  await count("[data-tensor='3'].chosen").toBeGreaterThan(0);
});

test("a search marks buffers and leaves the rest in the picture", async () => {
  await bench.visit("chip", "buffers", { "opt.search": "matmul" });
  await expect
    .poll(() => bench.page.locator(".picture canvas").getAttribute("aria-label"))
    .toMatch(/^9 buffers in L1, [1-8] found$/);
});

test("of two ranks, an operation's page stays on one, and the buffers are those of the rank with the peak", async () => {
  await bench.visit("ranks", "operation");
  await bench.text(".facts").toMatch(/4 ttnn.matmul on rank 1.*Out of Memory/);
  await bench.button("Previous operation").click();
  await bench.text(".facts").toMatch(/3 ttnn\S+ on rank 1/);
  await bench.visit("ranks", "buffers");
  await bench.text(".picture h2").toMatch(/on rank 1/);
  await bench.page.locator(".picture canvas").click({ position: { x: 5, y: 5 } });
  await bench.text(".facts").toMatch(/1 ttnn.from_torch on rank 1/);
});

test("with several timelines, playing and changing the timeline go on working", async () => {
  await bench.visit("timelines", "noc", { "opt.timestep": "0" });
  await bench.button("Play").click();
  await bench.text(".picture h2").toMatch(/Timestep 1/);
  await bench.page.getByLabel("Timeline", { exact: true }).selectOption("1");
  await bench.text(".facts").toMatch(/b.npeviz/);
  await bench.text(".picture h2").toMatch(/Timestep 0/);
  await bench.button("Play").waitFor();
});

test("a congested link leads to its timestep", async () => {
  await bench.visit("chip", "noc", { "opt.timestep": "1" });
  await count("line.demand").toBe(2);
  await bench.page.locator("[role=row][aria-rowindex='2']").click();
  await count("line.demand").toBe(4);
});

test("the files of tt-perf-report can be downloaded", async () => {
  await bench.visit("chip", "perf");
  expect((await bench.download("Report", "Table of tt-perf-report")).bytes.toString()).toMatch(/^ID,Total %,Bound/);
  expect((await bench.download("Report", "Stacked report as a picture")).bytes.toString("latin1", 1, 4)).toBe("PNG");
});

test("dispatches show their bound and advice", async () => {
  await bench.visit("chip", "perf");
  await bench.text(".facts").toMatch(/wormhole.*225 µs/);
  await expect.poll(async () => (await bench.rows()).flat()).toContain("FLOP");
});

test("traffic starts at the worst timestep, plays, and draws a route", async () => {
  await bench.visit("chip", "noc");
  await count("line.demand").toBe(4);
  await bench.page.getByLabel("Route of a transfer").selectOption("2");
  await count("line.route").toBe(3);
  await bench.button("Play").click();
  await count("line.demand").toBe(1);
});

test("the topology marks the chip on PCIe", async () => {
  await bench.visit("chip", "topology");
  await expect.poll(() => bench.page.getByRole("img", { name: "Topology" }).textContent()).toBe("Chip 0PCIeChip 1");
});

test("a connection is saved, listed, replaced and forgotten, and its copies open without it", async () => {
  bench.provoked.push(400, 409);
  await bench.page.goto(`${bench.server.address}#/v1`);
  await bench.page.getByLabel("Name of the connection").fill("lab");
  await bench.page.getByLabel("Host and folder").fill("no place");
  await bench.button("Save").click();
  await bench.text(".remote .danger").toMatch(/is no remote place/);
  await bench.page.route("**/connections/lab/runs", (route) =>
    route.fulfill({ json: { runs: [{ name: "monday", modified: 0, bytes: 2048, state: "stale" }] } }),
  );
  await bench.page.getByLabel("Host and folder").fill("box:runs");
  await bench.button("Save").click();
  await bench.text("[aria-label='Remote runs']").toMatch(/monday.*stale Fetch and open/);

  await bench.page.route("**/connections/lab/runs", (route) => {
    const kept = { name: "friday", modified: 0, bytes: 2048, state: "fetched earlier", folder: bench.paths.many };
    return route.fulfill({ json: { failure: "box is down", runs: [kept] } });
  });
  await bench.page.getByLabel("Host and folder").fill("box:others");
  await bench.button("Save").click();
  await bench.text(".remote .danger").toMatch(/already stands for box:runs/);
  await bench.button("Replace it").click();
  await bench.text(".remote").toMatch(/box:others.*box is down.*friday/);
  await bench.page.getByLabel("Remote runs").getByRole("button", { name: "Open" }).click();
  await expect.poll(() => bench.page.url()).toContain(`${bench.ids.many}/summary`);
  await bench.page.goBack();
  await bench.button("Forget lab").click();
  await count("[aria-label=Connections]").toBe(0);
});
