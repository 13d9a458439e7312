#include "render/html_parts.h"

namespace opscope::html {

// Dark follows the system; the class `flipped` asks for the other theme.
const std::string_view kStyle = R"css(
:root, :root.flipped { color-scheme: light; --page: #f5f6f9; --surface: #fff; --line: #dfe3ea; --grid: #edf0f4;
  --text: #1a2130; --muted: #596377; --accent: #3b63e0; --warning: #9a6200; --danger: #c93442; }
@media screen and (prefers-color-scheme: dark) { :root:not(.flipped) { color-scheme: dark; --page: #101319;
  --surface: #181c24; --line: #2d3441; --grid: #232934; --text: #e6e9f0; --muted: #a0a9ba; --accent: #7c9cff;
  --warning: #e8b04e; --danger: #f47c86; } }
@media screen and (prefers-color-scheme: light) { :root.flipped { color-scheme: dark; --page: #101319;
  --surface: #181c24; --line: #2d3441; --grid: #232934; --text: #e6e9f0; --muted: #a0a9ba; --accent: #7c9cff;
  --warning: #e8b04e; --danger: #f47c86; } }
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0; background: var(--page); color: var(--text);
  font: 13px/1.5 Inter, system-ui, -apple-system, "Segoe UI", Roboto, sans-serif; font-variant-ligatures: none; }
td:not(.text), .figure, .parts b { font-variant-numeric: tabular-nums; }
header { position: sticky; top: 0; z-index: 2; display: flex; align-items: center; gap: 20px; height: 46px;
  padding: 0 max(24px, 50% - 636px); background: var(--surface); border-bottom: 1px solid var(--line); }
header b { color: var(--accent); font-size: 15px; }
nav { flex: 1; display: flex; overflow-x: auto; white-space: nowrap; scrollbar-width: thin; }
nav a { padding: 4px 10px; border-radius: 6px; color: var(--muted); text-decoration: none; }
nav a:hover, tbody tr:hover { background: var(--grid); color: var(--text); }
button, input { padding: 3px 10px; border: 1px solid var(--line); border-radius: 6px; background: none;
  color: inherit; font: inherit; white-space: nowrap; }
button, summary { cursor: pointer; }
main { max-width: 1320px; margin: auto; padding: 8px 24px 48px; }
section { scroll-margin-top: 56px; }
h1 { margin: 18px 0 14px; font-size: 20px; letter-spacing: -.015em; overflow-wrap: anywhere; }
h2 { margin: 32px 0 10px; font-size: 17px; }
h3, summary { margin: 0; font-size: 13px; font-weight: 600; }
small, code, dt, .note, .tools, th { color: var(--muted); font-weight: 400; }
code { font: 11px ui-monospace, Menlo, Consolas, monospace; }
small { margin-left: 6px; font-size: 12px; }
.card { min-width: 0; margin: 0 0 12px; padding: 14px 16px; background: var(--surface); border: 1px solid var(--line);
  border-radius: 10px; }
.facts { display: flex; flex-wrap: wrap; gap: 10px 36px; }
dt { font-size: 12px; }
dd { margin: 0; font-weight: 500; overflow-wrap: anywhere; }
.findings { border-left: 3px solid var(--danger); }
.warnings { border-left: 3px solid var(--warning); }
ol, ul { margin: 8px 0 0; padding-left: 20px; overflow-wrap: anywhere; }
li + li { margin-top: 6px; }
li p { margin: 0; max-width: 110ch; }
.note { margin: 8px 0 0; font-size: 12px; }
.charts { display: flex; flex-wrap: wrap; column-gap: 12px; }
.charts .card { flex: 1 1 520px; break-inside: avoid; }
.charts h3 { margin-bottom: 10px; }
svg { display: block; width: 100%; overflow: visible; }
svg text { fill: var(--muted); font-size: 11px; text-anchor: middle; }
svg text.end { text-anchor: end; }
svg text.start { text-anchor: start; }
svg line { stroke: var(--grid); }
svg line.axis { stroke: var(--line); }
svg polyline { fill: none; stroke-width: 1.6; stroke-linejoin: round; vector-effect: non-scaling-stroke; }
svg circle { fill-opacity: .75; }
svg rect:hover, svg circle:hover { opacity: .7; }
.plot { padding: 22px 28px 40px 72px; }
.plot.two { padding-right: 72px; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 14px; margin-bottom: 8px; color: var(--muted); }
i { display: inline-block; width: 9px; height: 9px; margin-right: 6px; border-radius: 3px; }
.rows { display: grid; grid-template-columns: fit-content(48%) 1fr auto; gap: 5px 12px; align-items: center; }
.rows > span, .legend > span { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.rows .figure { color: var(--muted); text-align: right; }
.more + svg, .more + svg + span { margin-top: -12px; }
.rows.parts { grid-template-columns: 1fr auto auto; margin-top: 14px; }
.rows.parts b { min-width: 48px; text-align: right; }
.share { border-radius: 6px; overflow: hidden; }
.scroll { margin-top: 8px; max-height: 80vh; overflow: auto; }
table { width: 100%; border-collapse: separate; border-spacing: 0; }
th, td { padding: 4px 10px; border-bottom: 1px solid var(--grid); text-align: right; white-space: nowrap; }
th { position: sticky; top: 0; background: var(--surface); border-color: var(--line); }
th button { padding: 0; border: 0; font-size: 12px; font-weight: 600; }
th[aria-sort] { color: var(--accent); }
th[aria-sort=ascending] button::after { content: " ↑"; }
th[aria-sort=descending] button::after { content: " ↓"; }
.text { max-width: 520px; overflow: hidden; text-align: left; text-overflow: ellipsis; }
.none { color: var(--muted); }
td[style] { min-width: 110px;
  background: linear-gradient(#4c7cf038, #4c7cf038) right / var(--bar) 70% no-repeat; }
.tools { display: flex; align-items: center; gap: 12px; margin: 10px 0 0; }
.tools span { flex: 1; }
@media print { header, .tools { display: none; } .scroll { max-height: none; } * { print-color-adjust: exact; } }
)css";

const std::string_view kScript = R"js(
"use strict";
const theme = document.getElementById("theme");
theme.hidden = false;
theme.onclick = () => document.documentElement.classList.toggle("flipped");

const collator = new Intl.Collator(undefined, { numeric: true });
const fullText = (cell) => cell.title || cell.textContent;
function sortKey(cell) {
  if (cell.classList.contains("none") || cell.dataset.v === "nan") return null;
  return cell.dataset.v === undefined ? fullText(cell) : Number(cell.dataset.v.replace("inf", "Infinity"));
}
function compareKeys(a, b, sign) {
  if (a === null || b === null) return (a === null) - (b === null);
  return sign * (typeof a === "number" && typeof b === "number" ? (a > b) - (a < b) : collator.compare(a, b));
}

for (const table of document.querySelectorAll("table")) {
  const body = table.tBodies[0];
  const tools = table.closest("details").querySelector(".tools");
  const [filter, count, more] = tools?.children ?? [];
  let shown = body.rows.length;
  let rows = [...body.rows, ...(body.querySelector("template")?.content.children ?? [])];
  function draw() {
    const wanted = filter?.value.toLowerCase();
    const matches = (row) => [...row.cells].some((cell) => fullText(cell).toLowerCase().includes(wanted));
    const kept = wanted ? rows.filter(matches) : rows;
    body.replaceChildren(...kept.slice(0, shown));
    if (!tools) return;
    count.textContent = `${body.rows.length.toLocaleString("en")} of ${kept.length.toLocaleString("en")}`;
    more.hidden = shown >= kept.length;
  }
  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, column) => {
    header.onclick = () => {
      const before = header.getAttribute("aria-sort");
      const up = before ? before === "descending" : header.classList.contains("text");
      for (const other of headers) other.removeAttribute("aria-sort");
      header.setAttribute("aria-sort", up ? "ascending" : "descending");
      const keyed = rows.map((row) => [sortKey(row.cells[column]), row]);
      rows = keyed.sort((a, b) => compareKeys(a[0], b[0], up ? 1 : -1)).map((pair) => pair[1]);
      draw();
    };
  });
  if (!tools) continue;
  tools.hidden = false;
  filter.oninput = draw;
  more.onclick = () => {
    shown += 500;
    draw();
  };
  draw();
}
)js";

}  // namespace opscope::html
