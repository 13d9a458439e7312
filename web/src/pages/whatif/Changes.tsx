import { useState } from "react";
import { useRecords } from "../../core/api/records";
import { runSource, useAnswer } from "../../core/api/queries";
import type { Report } from "../../core/api/types";
import { formatDuration } from "../../core/format/units";
import { Picture } from "../../widgets/pictures/Picture";
import { setParams, usePlace } from "../../core/state/navigation";
import { hashOf, pageOf, selectionOf } from "../../core/state/place";
import { Prose } from "../../widgets/ui/Prose";
import "./whatif.css";

const KEY = "opt.speed-up";
const FIX_KEY = "opt.fix";
const MOST_SLIDERS = 8;

interface OnPath {
  name: string;
  time_ns: number;
}

/** The start of the line of --speed-up that matches this name alone. */
const lineStart = (name: string) => `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$=`;

function Slider({ name, time_ns }: OnPath) {
  const lines = (usePlace().params[KEY] ?? "").split("\n").filter(Boolean);
  const start = lineStart(name);
  const factor = Number(lines.find((line) => line.startsWith(start))?.slice(start.length) ?? 1);
  const [dragged, setDragged] = useState<number>();
  function commit() {
    if (dragged === undefined) return;
    const others = lines.filter((line) => !line.startsWith(start));
    setParams({ [KEY]: [...others, ...(dragged === 1 ? [] : [start + dragged])].join("\n") });
    setDragged(undefined);
  }
  return (
    <label>
      <span className="clipped" title={name}>
        {name}
      </span>
      <span className="muted figure">{formatDuration(time_ns)}</span>
      <input
        type="range"
        aria-label={name}
        min={1}
        max={10}
        step={0.25}
        value={dragged ?? factor}
        onChange={({ target }) => setDragged(target.valueAsNumber)}
        onPointerUp={commit}
        onKeyUp={commit}
      />
      <span className="figure">{dragged ?? factor} × as fast</span>
    </label>
  );
}

/** A name has a row for each kind of time that it puts on the path, but only one speed. */
function largestByName(rows: OnPath[]): OnPath[] {
  const times = new Map<string, number>();
  for (const { name, time_ns } of rows) {
    if (name && !name.startsWith("(")) times.set(name, (times.get(name) ?? 0) + time_ns);
  }
  const summed = [...times].map(([name, time_ns]) => ({ name, time_ns }));
  return summed.sort((a, b) => b.time_ns - a.time_ns).slice(0, MOST_SLIDERS);
}

export function TimelineLink() {
  return <a href={hashOf(pageOf(usePlace(), "timeline", { critical: "1" }))}>See the critical path on the timeline</a>;
}

/** A box for each finding whose change can be replayed. */
function Fixes() {
  const { run, params } = usePlace();
  const advice = useAnswer<Report>(runSource(run!, ["views", "advise"], selectionOf(params))).data;
  const chosen = (params[FIX_KEY] ?? "").split("\n").filter(Boolean);
  const titles = new Map<string, string>();
  for (const { what_if, title } of advice?.findings ?? []) {
    const [option, rule] = what_if?.split("=") ?? [];
    if (option === "fix" && rule && !titles.has(rule)) titles.set(rule, title);
  }
  // One that the address names stays, so that it can be taken back.
  for (const rule of chosen) if (!titles.has(rule)) titles.set(rule, rule);
  if (titles.size === 0) return null;
  function toggle(rule: string) {
    const next = chosen.includes(rule) ? chosen.filter((other) => other !== rule) : [...chosen, rule];
    setParams({ [FIX_KEY]: next.join("\n") }, { undoable: true });
  }
  return (
    <Picture title="Fix what Advice found">
      <div className="fixes">
        {[...titles].map(([rule, title]) => (
          <label key={rule} className="row" title={rule}>
            <input type="checkbox" checked={chosen.includes(rule)} onChange={() => toggle(rule)} />
            <span>
              <Prose text={title} />
            </span>
          </label>
        ))}
      </div>
    </Picture>
  );
}

/** A slider for each of the names that take most of the critical path. */
function Sliders() {
  const { run, params } = usePlace();
  const names = useRecords<OnPath>(runSource(run!, ["views", "critical-path"], selectionOf(params)), "critical_path");
  return (
    <Picture title="Speed up what is on the critical path" tools={<TimelineLink />}>
      <div className="sliders">
        {largestByName(names ?? []).map((row) => (
          <Slider key={row.name} {...row} />
        ))}
      </div>
    </Picture>
  );
}

export function Changes() {
  return (
    <>
      <Fixes />
      <Sliders />
    </>
  );
}
