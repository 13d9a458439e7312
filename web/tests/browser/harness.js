import { readFileSync } from "node:fs";
import { afterAll, afterEach, beforeAll, beforeEach, expect } from "vitest";
import { removeFolder, scratchFolder, settled, startBrowser, startServer } from "../../tools/drive.js";
import { writeRuns } from "./synthetic.js";

/**
 * A server with the synthetic runs and `morePaths` open, and for each test a fresh page. A test fails if the page logs an
 * error, throws, or asks for anything but the server.
 */
export function setUpWorkbench(morePaths = {}) {
  let browser, context, problems;
  const bench = {
    /** HTTP statuses that the test provokes; the browser logs each as an error. */
    provoked: [],
    async visit(run, page = "summary", params = {}) {
      await bench.page.goto(`${bench.server.address}#/v1/${bench.ids[run]}/${page}?${new URLSearchParams(params)}`);
      await settled(bench.page);
    },
    newPage: () => context.newPage(),
    button: (name) => bench.page.getByRole("button", { name, exact: true }),
    /** The cells of the table's rows that are on the page. */
    rows: (page = bench.page) =>
      page
        .locator("[role=row][aria-rowindex]")
        .evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent))),
    text: (selector) =>
      expect.poll(async () => (await bench.page.locator(selector).allInnerTexts()).join(" ").replace(/\s+/g, " ")),
    async download(menu, choice) {
      await bench.button(menu).click();
      const [file] = await Promise.all([bench.page.waitForEvent("download"), bench.button(choice).click()]);
      return { name: file.suggestedFilename(), bytes: readFileSync(await file.path()) };
    },
  };

  beforeAll(async () => {
    bench.folder = scratchFolder();
    bench.paths = { ...writeRuns(bench.folder), ...morePaths };
    [bench.server, browser] = await Promise.all([startServer(Object.values(bench.paths)), startBrowser()]);
    const { runs } = await (await fetch(bench.server.address.replace("?", "api/v1/runs?"))).json();
    bench.ids = Object.fromEntries(Object.keys(bench.paths).map((name, index) => [name, runs[index].id]));
  });

  beforeEach(async () => {
    [problems, bench.provoked] = [[], []];
    context = await browser.newContext({ viewport: { width: 1400, height: 900 } });
    context.setDefaultTimeout(15_000);
    context.on(
      "console",
      (message) => message.type() === "error" && problems.push(`${message.text()} ${message.location().url}`),
    );
    context.on("weberror", (error) => problems.push(error.error().stack));
    context.on(
      "request",
      (request) => /^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url()) || problems.push(request.url()),
    );
    bench.page = await context.newPage();
  });

  afterEach(async () => {
    await context.close();
    expect(problems.filter((text) => !bench.provoked.some((status) => text.includes(`status of ${status}`)))).toEqual(
      [],
    );
  });

  afterAll(async () => {
    await Promise.all([browser?.close(), bench.server?.stop()]);
    removeFolder(bench.folder);
  });
  return bench;
}
