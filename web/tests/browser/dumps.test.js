// The pictures of a memory snapshot and of a hang, on synthetic dumps.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { removeFolder, ROOT, scratchFolder } from "../../tools/drive.js";
import { setUpWorkbench } from "./harness.js";

const WRITE = `
import pathlib, sys
from synthetic_dumps import call, dump, training
folder = pathlib.Path(sys.argv[1])
(folder / "snapshot.pickle").write_bytes(training().pickled())
(folder / "hang").mkdir()
for rank in range(3):
    calls = [call("all_reduce", 1), call("all_reduce", 2, "waiting")]
    (folder / f"hang/trace_{rank}").write_bytes(dump(calls[: 1 if rank == 1 else 2], {"0": range(3)}))
`;
const folder = scratchFolder();
execFileSync("python3", ["-B", "-c", WRITE, folder], { cwd: join(ROOT, "tests/program") });
afterAll(() => removeFolder(folder));
const bench = setUpWorkbench({ snapshot: join(folder, "snapshot.pickle"), hang: join(folder, "hang") });

test("a click on a block gives its stack and the segments at that moment, and a drag zooms", async () => {
  const { page } = bench;
  await bench.visit("snapshot", "memory");
  await bench.text("[aria-label=Segments]").toContain("250 MiB of");
  const canvas = page.getByRole("img", { name: "Allocations over time" });
  const { x, y, width } = await canvas.boundingBox();
  // At the bottom lies the oldest block, a parameter. At the end, only parameters, gradients and state are left.
  await canvas.click({ position: { x: width - 2, y: 316 } });
  await bench.text("[aria-label=Block]").toMatch(/10\.0 MiB Part parameters .*module\.py\(900\): _apply/);
  await bench.text("[aria-label=Segments]").toContain("160 MiB of");
  await page.mouse.move(x + 200, y + 100);
  await page.mouse.down();
  await page.mouse.move(x + 400, y + 100);
  await page.mouse.up();
  await bench.button("Show all").click();
  expect(page.url()).not.toContain("levels=");
});

test("a hang is drawn as ranks against collectives", async () => {
  await bench.visit("hang", "hang");
  await bench.text("main").toContain("Rank 1 never reached all_reduce #2");
  await bench.page.getByRole("img", { name: "Ranks against collectives" }).hover({ position: { x: 300, y: 78 } });
  await bench.text("[role=tooltip]").toMatch(/1, a culprit.*#2.*absent/);
});
