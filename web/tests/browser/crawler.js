// The part of the crawl that runs in the page, where a step costs no round trip. It may use nothing outside itself.
export function installCrawler() {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const textOf = (selector) => document.querySelector(selector)?.textContent;
  const pause = (ms) => new Promise((done) => setTimeout(done, ms));
  // Layout and clicks are as ever, but nothing is painted, which is slow without a GPU.
  document.body.style.opacity = "0";

  async function until(holds) {
    for (const end = Date.now() + 60_000; !holds(); await pause(5)) {
      if (Date.now() > end) throw new Error(`${location.hash} never came to ${holds}`);
    }
  }

  async function settle() {
    await pause(0);
    const busy = "[aria-label=Loading], [aria-busy=true], .stale, .plot [role=img]:empty";
    await until(
      () => document.querySelector("main :is(h1, canvas, textarea, .notice)") && !document.querySelector(busy),
    );
  }

  async function open(hash) {
    // A page that does not exist between, so that nothing of the last one is taken for this one's.
    for (const next of [hash.replace(/^(#\/v1\/[^/]+\/).*/, "$1none"), hash]) {
      history.replaceState(null, "", next);
      dispatchEvent(new HashChangeEvent("hashchange"));
      await Promise.resolve();
    }
    await settle();
  }

  /** One link of each kind: each of a finding's and of a share chart's, and the first of a chart or a column. */
  function links() {
    const found = new Map();
    for (const link of all("main a[href^='#/v1/']")) {
      if (link.closest(".share-bar") || link.classList.contains("empty")) continue;
      const cell = link.closest("[role=gridcell]");
      const finding = link.closest(".finding-links")?.closest("li");
      const area = link.closest("[aria-label]:not(a)")?.getAttribute("aria-label");
      const rule = link.textContent.includes("Evidence") ? finding?.dataset.rule : "";
      const part = finding || link.closest(".share-parts") ? link.textContent : link.parentElement.className;
      const kind = [area, rule, cell ? [...cell.parentElement.children].indexOf(cell) : part].join(" ");
      if (found.has(kind)) continue;
      const mark = link.closest(".bars > a, .share-parts > a, .waterfall > div");
      found.set(kind, {
        kind,
        href: link.getAttribute("href"),
        figures: mark ? all("span.figure", mark).map((one) => one.textContent.replace("+", "")) : [],
        saving: finding?.querySelector(".saving strong")?.textContent,
        name: cell?.querySelector(".clipped").textContent,
        row: cell && { table: area, index: cell.parentElement.ariaRowIndex - 2 },
      });
    }
    return [...found.values()];
  }

  /** The page's words, and apart from them what it shows as code. */
  function words() {
    const main = document.querySelector("main").cloneNode(true);
    const code = all("code", main).map((one) => one.textContent);
    for (const typed of all("code, pre, textarea", main)) typed.remove();
    const texts = all("*", main).flatMap((one) => [...one.childNodes].map((node) => node.nodeValue));
    return { prose: texts.filter(Boolean), code, tips: all("[title]", main).map((one) => one.title) };
  }

  window.crawler = {
    open,

    /** What a page holds, behind all its tabs. */
    async survey(hash) {
      await open(hash);
      const seen = [{ links: links(), ...words() }];
      const plots = all(".plot [role=img]").map((plot) => plot.getAttribute("aria-label"));
      const bareFindings = all(".findings li:not(:has(.finding-links a))").map((one) => one.dataset.rule);
      for (const tab of all("[role=tab]").slice(1)) {
        tab.click();
        await settle();
        seen.push({ links: links(), ...words() });
      }
      const each = (key) => seen.flatMap((one) => one[key]);
      return {
        links: each("links"),
        prose: each("prose"),
        code: each("code"),
        tips: each("tips"),
        plots,
        bareFindings,
      };
    },

    /** What a link's target shows. With `hash` it is opened first. */
    async target(hash) {
      await (hash ? open(hash) : settle());
      if (new URLSearchParams(location.hash.split("?")[1]).has("find")) {
        await until(() => textOf("[aria-label=Matches]"));
        if (textOf("[aria-label=Matches]").includes(" of ")) await until(() => textOf(".drawer h2"));
      }
      const grid = document.querySelector(".tables [role=grid]");
      const rows = grid && grid.ariaRowCount - 1;
      if (rows) {
        await until(() => grid.querySelector("[aria-rowindex]"));
        grid.querySelector("[aria-rowindex]").click();
        await pause(0);
      }
      const pairs = (selector) =>
        Object.fromEntries(all(`${selector} dt`).map((one) => [one.textContent, one.nextElementSibling.textContent]));
      return {
        alert: textOf("main [role=alert]") ?? textOf("main > .notice h2"),
        table: grid?.ariaLabel,
        rows,
        cells: all(".tables :is([role=gridcell], dd)").map((one) => one.textContent.replace(/ \(.*/, "")),
        summary: all(".facts dd, .chart .figure")
          .map((one) => one.textContent)
          .join(" "),
        facts: pairs(".facts"),
        matches: textOf("[aria-label=Matches]"),
        drawer: textOf(".drawer h2"),
        span: pairs(".span-details > :first-child"),
        step: textOf(".top-bar [aria-label=Step] .figure"),
        inView: textOf("[aria-label='Time shown'] strong"),
      };
    },

    /** Where one of a plot's marks is, in the window's pixels: a dot of at least that radius, or else a line or a bar. */
    async mark({ title, radius = 1 }) {
      const plot = all(".plot [role=img]").find((one) => one.getAttribute("aria-label") === title);
      plot.scrollIntoView({ block: "center" });
      await until(() => plot.querySelector("canvas, path"));
      const canvas = plot.querySelector("canvas");
      if (!canvas) {
        const bars = all("path", plot).map((path) => path.getBoundingClientRect());
        return bars.filter(({ width }) => width > 0).map(({ left, top }) => [left + 1, top + 1])[0];
      }
      await new Promise(requestAnimationFrame);
      const { width, height } = canvas;
      const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
      const isInked = (x, y) => {
        const [red, green, blue, alpha] = data.subarray(4 * (y * width + x), 4 * (y * width + x + 1));
        return alpha > 150 && Math.max(red, green, blue) - Math.min(red, green, blue) > 60;
      };
      const { left, top } = canvas.getBoundingClientRect();
      const [dots, lines] = [[], []];
      for (let x = 1; x < width - 1; x++) {
        for (let y = 1; y < height - 1; y++) {
          if (!isInked(x, y)) continue;
          const isDot = [-radius, radius].every((by) => isInked(x + by, y + by) && isInked(x + by, y - by));
          (isDot ? dots : lines).push([left + x, top + y]);
        }
      }
      const places = dots.length ? dots : lines;
      return places[Math.floor(places.length / 2)];
    },
  };
}
