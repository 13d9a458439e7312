// Starts the real program and a real browser, for the tests, the screenshot and the benchmark.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const PROGRAM = resolve(process.env.OPSCOPE ?? join(ROOT, "build/release/opscope"));

export const scratchFolder = () => mkdtempSync(join(tmpdir(), "opscope-web-"));
export const removeFolder = (folder) => rmSync(folder, { recursive: true, force: true });

/** Runs `opscope open`. Uploads go to `dataFolder`, or else to a folder that is removed with the server. */
export async function startServer(paths, dataFolder) {
  const data = dataFolder ?? scratchFolder();
  const child = spawn(PROGRAM, ["open", ...paths, "--port", "0", "--no-browser"], {
    env: { ...process.env, XDG_DATA_HOME: data },
  });
  let complaints = "";
  child.stderr.on("data", (text) => (complaints += text));
  const ended = once(child, "exit");
  const printed = new Promise((found) =>
    createInterface(child.stdout).on("line", (line) => /http:\S+/.test(line) && found(/http:\S+/.exec(line)[0])),
  );
  const address = await Promise.race([printed, ended.then(() => null)]);
  if (!address) throw new Error(`${PROGRAM} ended without an address: ${complaints}`);
  return {
    address,
    async stop() {
      child.kill();
      await ended;
      if (!dataFolder) removeFolder(data);
    },
  };
}

export function startBrowser() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const candidates = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const executablePath = process.env.CHROMIUM ?? candidates.find((path) => existsSync(path));
  if (!executablePath) throw new Error("There is no chromium on PATH. Install it, or set CHROMIUM.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Waits until the page shows its heading or canvas, and nothing on it is still loading. */
export async function settled(page) {
  await page.waitForFunction(
    () =>
      document.querySelector("main :is(h1, canvas, textarea, .notice)") &&
      !document.querySelector("[aria-label=Loading], [aria-busy=true], .stale, .plot [role=img]:empty"),
    null,
    { timeout: 120_000 },
  );
}
