// Writes the manual's pictures: node web/tools/screenshot.js TRACE FOLDER
import { join } from "node:path";
import { settled, startBrowser, startServer } from "./drive.js";

const [trace, folder] = process.argv.slice(2);
const server = await startServer([trace]);
const browser = await startBrowser();
try {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, deviceScaleFactor: 1.5 });
  async function save(name) {
    await page.mouse.move(0, 0);
    await settled(page);
    await page.screenshot({ path: join(folder, name) });
  }
  await page.goto(server.address);
  await save("overview.png");

  await page.getByRole("link", { name: "Timeline", exact: true }).click();
  await page.getByRole("searchbox").fill("aten::conv2d");
  await page.locator(".span-details").waitFor();
  await page.getByRole("button", { name: "Clear", exact: true }).click();
  await page.waitForURL(/window=/);
  await page.goto(page.url().replace(/window=[^&]*/, "window=0,38000000"));
  await page.keyboard.press("t");
  await save("timeline.png");
} finally {
  await browser.close();
  await server.stop();
}
