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

  await page.getByRole("link", { name: "On the timeline" }).last().click();
  await page.locator(".span-details").waitFor();
  await page.keyboard.press("t");
  await save("timeline.png");
} finally {
  await browser.close();
  await server.stop();
}
