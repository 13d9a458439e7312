import { useMemo, useState, type ReactNode } from "react";
import { useRecords } from "../../core/api/records";
import { spanColor } from "../../core/format/colors";
import { formatDuration } from "../../core/format/units";
import { Picture, useTip, type PictureProps } from "../../widgets/pictures/Picture";
import { usePlace } from "../../core/state/navigation";
import { linkTo } from "../../core/state/references";
import { useInk } from "../../core/state/theme";
import "./compare.css";
import { frameTree, waterfall, type Change, type Frame } from "./shapes";

const percent = (part: number, whole: number) => `${(100 * part) / (whole || 1)}%`;
const signed = (nanos: number) => (nanos > 0 ? "+" : "") + formatDuration(nanos);

function Waterfall({ changes }: { changes: Change[] }) {
  const falls = waterfall(changes, 10);
  const place = usePlace();
  // The bar for the rest has no row of its own.
  const rowsOf = (name: string) =>
    linkTo(place, {
      to: "rows",
      view: "compare",
      table: "changes",
      values: changes.some((one) => one.name === name) ? { name } : {},
    });
  const top = Math.max(...falls.flatMap(({ from, to }) => [from, to]));
  return (
    <Picture
      title="From base to new"
      tools={<span className="muted">Per step. Grey changes are within the noise.</span>}
    >
      <div className="waterfall">
        {falls.map(({ name, from, to, kind }, index) => (
          <div key={index}>
            <a className="clipped" title={name} href={kind === "total" ? undefined : rowsOf(name)}>
              {name}
            </a>
            <span className="lane">
              <i
                className={kind}
                style={{ left: percent(Math.min(from, to), top), width: percent(Math.abs(to - from), top) }}
              />
            </span>
            <span className="figure">{kind === "total" ? formatDuration(to) : signed(to - from)}</span>
          </div>
        ))}
      </div>
    </Picture>
  );
}

function DifferentialFlame({ stacks }: { stacks: Change[] }) {
  const root = useMemo(() => frameTree(stacks), [stacks]);
  const [path, setPath] = useState<string[]>([]);
  const focus = path.reduce((frame, name) => frame.children.get(name) ?? frame, root);
  const { tip, tipFor } = useTip();
  function draw(frame: Frame, outer: Frame, names: string[]): ReactNode {
    const delta = frame.now - frame.base;
    const strength = Math.round((60 * Math.abs(delta)) / (Math.max(frame.base, frame.now) || 1));
    const children = [...frame.children.values()]
      .filter(({ size }) => size > focus.size / 400)
      .sort((a, b) => b.size - a.size);
    return (
      <div key={frame.name} style={{ width: percent(frame.size, outer.size) }}>
        <button
          className="clipped"
          style={{
            background: `color-mix(in srgb, var(${delta > 0 ? "--danger" : "--good"}) ${strength}%, var(--sunken))`,
          }}
          onClick={() => setPath(frame === focus ? path.slice(0, -1) : names)}
          {...tipFor([
            ["Name", frame.name],
            ["Base", formatDuration(frame.base)],
            ["New", formatDuration(frame.now)],
            ["Change", signed(delta)],
          ])}
        >
          {frame.name}
        </button>
        <div className="below">{children.map((child) => draw(child, frame, [...names, child.name]))}</div>
      </div>
    );
  }
  return (
    <Picture
      title="Differential flame graph"
      tools={<span className="muted">Red grew and green shrank. Click to zoom.</span>}
    >
      <div className="differential">{draw(focus, focus, path)}</div>
      {tip}
    </Picture>
  );
}

interface Block {
  run: string;
  lane: string;
  name: string;
  start_ns: number;
  time_ns: number;
}

function AlignedSteps({ blocks }: { blocks: Block[] }) {
  const { theme } = useInk();
  const { tip, tipFor } = useTip();
  const end = blocks.reduce((latest, block) => Math.max(latest, block.start_ns + block.time_ns), 0);
  const laneOf = ({ run, lane }: Block) => `${lane}, ${run}`;
  return (
    <Picture
      title="One step of each run, from its start"
      tools={<span className="muted">0 to {formatDuration(end)}</span>}
    >
      <div className="waterfall aligned">
        {[...new Set(blocks.map(laneOf))].sort().map((lane) => (
          <div key={lane}>
            <span className="clipped">{lane}</span>
            <span className="lane">
              {blocks
                .filter((block) => laneOf(block) === lane)
                .map(({ name, start_ns, time_ns }, index) => (
                  <i
                    key={index}
                    className="clipped"
                    style={{
                      left: percent(start_ns, end),
                      width: percent(time_ns, end),
                      background: spanColor(name, "operator", theme),
                    }}
                    {...tipFor([
                      ["Name", name],
                      ["Start", formatDuration(start_ns)],
                      ["Time", formatDuration(time_ns)],
                    ])}
                  >
                    {time_ns > end / 25 && name}
                  </i>
                ))}
            </span>
          </div>
        ))}
      </div>
      {tip}
    </Picture>
  );
}

export function ComparePictures({ source }: PictureProps) {
  const changes = useRecords<Change>(source, "changes");
  const stacks = useRecords<Change>(source, "stack_changes");
  const blocks = useRecords<Block>(source, "step_blocks");
  return (
    <>
      {changes?.[0] && <Waterfall changes={changes} />}
      {blocks?.[0] && <AlignedSteps blocks={blocks} />}
      {stacks?.[0] && <DifferentialFlame stacks={stacks} />}
    </>
  );
}
