import { Pause, Play } from "lucide-react";
import { useEffect, useState } from "react";
import { withQuery } from "../../core/api/client";
import { useRecords } from "../../core/api/records";
import { formatNumber } from "../../core/format/units";
import { heatColor, HeatScale, Picture, useTip, type PictureProps } from "../../widgets/pictures/Picture";
import { setParams, usePlace } from "../../core/state/navigation";
import { IconButton } from "../../widgets/ui/controls";
import { useShortcuts } from "../../widgets/ui/hooks";
import { toTimeline } from "./timelines";

interface Link {
  device: number;
  x: number;
  y: number;
  link: string;
  demand: number;
  timestep: number;
  /** In place of a demand, for traffic that was recorded and not simulated. */
  bytes?: number;
}

interface Timestep {
  timestep: number;
  start_cycles: number;
  peak_demand: number;
}

interface Transfer {
  id: number;
  kind: string;
  source: string;
  destinations: string;
  start_cycles: number;
  end_cycles: number;
}

const CELL = 26;
const FULL_DEMAND = 150;
const CORE_KINDS: Record<string, string> = {
  W: "Worker",
  D: "DRAM",
  E: "Ethernet",
  P: "PCIe",
  A: "ARC",
  ".": "Router",
};

// From a core's centre, in cells. The two networks run opposite ways, side by side.
const STROKES: Record<string, [number, number, number, number]> = {
  NOC0_EAST: [0.1, -0.14, 0.9, -0.14],
  NOC0_SOUTH: [-0.14, 0.1, -0.14, 0.9],
  NOC1_WEST: [-0.1, 0.14, -0.9, 0.14],
  NOC1_NORTH: [0.14, -0.1, 0.14, -0.9],
  NOC0_IN: [-0.36, -0.36, -0.2, -0.2],
  NOC0_OUT: [0.2, -0.2, 0.36, -0.36],
  NOC1_IN: [0.36, 0.36, 0.2, 0.2],
  NOC1_OUT: [-0.2, 0.2, -0.36, 0.36],
};

function strokeOf({ x, y, link }: Link) {
  const [x1, y1, x2, y2] = STROKES[link] ?? [0, 0, 0, 0];
  return { x1: (x + 1 + x1) * CELL, y1: (y + 1 + y1) * CELL, x2: (x + 1 + x2) * CELL, y2: (y + 1 + y2) * CELL };
}

function ChipGrid({ device, cores, links, route }: { device: number; cores: string; links: Link[]; route: Link[] }) {
  const { tipFor, tip } = useTip();
  const chosen = usePlace().params["opt.core"];
  const rows = cores.split(" ");
  return (
    <>
      <svg
        viewBox={`0 0 ${(rows[0]!.length + 1) * CELL} ${(rows.length + 1) * CELL}`}
        style={{ maxHeight: 480 }}
        role="img"
        aria-label={`Chip ${device}`}
      >
        <text x={CELL * 0.6} y={11}>
          Chip {device}
        </text>
        {rows.flatMap((row, y) =>
          [...row].map((kind, x) => {
            const name = `${device}:(${x},${y})`;
            return (
              <rect
                key={name}
                role="button"
                aria-label={name}
                className={name === chosen ? "chosen" : ""}
                x={(x + 0.62) * CELL}
                y={(y + 0.62) * CELL}
                width={CELL * 0.76}
                height={CELL * 0.76}
                rx={kind === "W" ? 2 : CELL}
                fill={kind === "." ? "var(--grid)" : "var(--line)"}
                {...tipFor([[CORE_KINDS[kind] ?? "Core", name]])}
                onClick={() => setParams({ "opt.core": name === chosen ? undefined : name, "opt.transfer": undefined })}
              />
            );
          }),
        )}
        {route.map((link, index) => (
          <line
            key={index}
            className="route"
            {...strokeOf(link)}
            stroke="var(--text)"
            strokeWidth={6}
            pointerEvents="none"
          />
        ))}
        {links.map((link, index) => (
          <line
            key={index}
            className="demand"
            {...strokeOf(link)}
            stroke={heatColor(link.demand / FULL_DEMAND)}
            strokeWidth={3.5}
            {...tipFor([
              [
                `${link.link} at (${link.x},${link.y})`,
                link.bytes === undefined ? formatNumber(link.demand, "percent") : formatNumber(link.bytes, "bytes"),
              ],
            ])}
          />
        ))}
      </svg>
      {tip}
    </>
  );
}

export function NocPictures({ source }: PictureProps) {
  const { params } = usePlace();
  // These do not change with the timestep, so playing does not ask for them again.
  const steady = withQuery(source, { "opt.timestep": undefined });
  const chips = useRecords<{ device: number; x: number; y: number; cores: string }>(steady, "noc_chips") ?? [];
  const steps = useRecords<Timestep>(steady, "noc_steps") ?? [];
  const transfers = useRecords<Transfer>(steady, "noc_transfers") ?? [];
  const route = useRecords<Link>(steady, "noc_routes") ?? [];
  const timelines = useRecords<{ file: string }>(steady, "noc_timelines") ?? [];
  const demands = useRecords<Link>(source, "noc_demand");
  const recorded = steps.length === 0 && transfers.length > 0;
  const carried = useRecords<Link>(steady, "noc_link_bytes", recorded) ?? [];
  const most = carried[0]?.bytes ?? 1;
  const links = recorded ? carried.map((link) => ({ ...link, demand: (FULL_DEMAND * link.bytes!) / most })) : demands;
  // Playing ends with its timeline, since another may have fewer timesteps.
  const timeline = params["opt.timeline"] ?? "0";
  const [played, setPlayed] = useState<string>();
  const playing = played === timeline;
  const now = Number(params["opt.timestep"] ?? links?.[0]?.timestep ?? 0);
  const count = steps.length;
  const show = (step: number) => count > 0 && setParams({ "opt.timestep": `${(step + count) % count}` });
  useShortcuts({ ArrowLeft: () => show(now - 1), ArrowRight: () => show(now + 1) });
  useEffect(() => {
    if (!playing || count === 0) return;
    const timer = setTimeout(() => setParams({ "opt.timestep": `${(now + 1) % count}` }), 300);
    return () => clearTimeout(timer);
  }, [playing, now, count]);

  const cycle = steps[now]?.start_cycles ?? 0;
  const active = transfers.filter(
    (one) =>
      `${one.id}` === params["opt.transfer"] ||
      (one.start_cycles <= (steps[now + 1]?.start_cycles ?? Infinity) && cycle <= one.end_cycles),
  );
  const columns = [...new Set(chips.map(({ x }) => x))].sort((a, b) => a - b);
  const tools = (
    <>
      {timelines.length > 1 && (
        <select
          className="field"
          aria-label="Timeline"
          value={timeline}
          onChange={({ target }) => setParams(toTimeline(target.value), { undoable: true })}
        >
          {timelines.map(({ file }, number) => (
            <option key={number} value={number}>
              {number}: {file}
            </option>
          ))}
        </select>
      )}
      <select
        className="field"
        aria-label="Route of a transfer"
        value={params["opt.transfer"] ?? ""}
        onChange={({ target }) => setParams({ "opt.transfer": target.value, "opt.core": undefined })}
      >
        <option value="">Route of a transfer…</option>
        {active.slice(0, 2000).map(({ id, kind, source: from, destinations }) => (
          <option key={id} value={id}>
            {id}: {kind} {from} → {destinations.slice(0, 40)}
          </option>
        ))}
      </select>
      <HeatScale low="0" high={recorded ? formatNumber(most, "bytes") : `${FULL_DEMAND}% demand`} />
      {!recorded && (
        <IconButton
          icon={playing ? Pause : Play}
          label={playing ? "Pause" : "Play"}
          onClick={() => setPlayed(playing ? undefined : timeline)}
        />
      )}
    </>
  );
  return (
    <Picture title={recorded ? "Bytes by link" : `Timestep ${now}, from cycle ${cycle}`} tools={tools}>
      <svg
        width="100%"
        height={recorded ? 0 : 26}
        viewBox={`0 0 ${count || 1} 1`}
        preserveAspectRatio="none"
        role="img"
        aria-label="Highest demand over time"
      >
        {steps.map(({ timestep, peak_demand }) => (
          <rect
            key={timestep}
            role="button"
            x={timestep}
            y={0.2}
            width={1.02}
            height={0.8}
            fill={heatColor(peak_demand / FULL_DEMAND)}
            onClick={() => show(timestep)}
          />
        ))}
        <rect x={now} width={Math.max(1, count / 300)} height={0.18} fill="var(--text)" />
      </svg>
      <div style={{ display: "grid", gridTemplateColumns: `repeat(${columns.length}, 1fr)` }}>
        {[...chips]
          .sort((a, b) => a.y - b.y || a.x - b.x)
          .map(({ device, x, cores }) => (
            <div key={device} style={{ gridColumn: columns.indexOf(x) + 1, display: "grid" }}>
              <ChipGrid
                device={device}
                cores={cores}
                links={(links ?? []).filter((link) => link.device === device)}
                route={route.filter((link) => link.device === device)}
              />
            </div>
          ))}
      </div>
    </Picture>
  );
}
