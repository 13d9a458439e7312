import { useRef } from "react";
import { below, withQuery, type Source } from "../../core/api/client";
import { runSource, useAnswer } from "../../core/api/queries";
import { useRecords } from "../../core/api/records";
import { formatDuration, formatNumber } from "../../core/format/units";
import { setParams, usePlace } from "../../core/state/navigation";
import { parseInterval } from "../../core/state/place";
import { useInk } from "../../core/state/theme";
import { Picture, type PictureProps } from "../../widgets/pictures/Picture";
import { Properties, Swatch } from "../../widgets/ui/controls";
import { useSize } from "../../widgets/ui/hooks";
import { Pending } from "../../widgets/ui/notices";
import { blockColor, type Stacked } from "./cells";
import "./memory.css";
import { MAP_ROWS, SegmentMap } from "./SegmentMap";
import { HEIGHT, LEFT, StackedCanvas } from "./StackedCanvas";

interface Peak {
  rank: number;
  capture: number;
  device: number | null;
  space: string;
  peak_bytes: number | null;
  counted_per: string | null;
}

interface Block {
  bytes: number;
  part: string;
  address: string | null;
  operator: string | null;
  source: string | null;
  allocated_ns: number | null;
  freed_ns: number | null;
  stack: string[];
}

const nameOf = ({ rank, capture, space, device }: Peak) =>
  `rank ${rank}, ${capture ? `capture ${capture}, ` : ""}${space}${device === null ? "" : ` ${device}`}`;

function BlockDetails({ source }: { source: Source }) {
  const answer = useAnswer<Block>(source, { keep: true });
  if (!answer.data) return <Pending query={answer} />;
  const { bytes, part, address, operator, allocated_ns, freed_ns, stack } = answer.data;
  const time = (nanos: number | null) => (nanos === null ? "not recorded" : formatDuration(nanos));
  return (
    <Picture title="Block">
      <Properties
        items={[
          ["Size", formatNumber(bytes, "bytes")],
          ["Part", part],
          ["Allocated by", operator],
          ["In", answer.data.source],
          ["Allocated at", time(allocated_ns)],
          ["Freed at", time(freed_ns)],
          ["Address", address],
        ]}
      />
      <pre className="memory-stack">{stack.join("\n") || "No Python stack was recorded with it."}</pre>
    </Picture>
  );
}

function SpacePictures({ peaks, run }: { peaks: Peak[]; run: string }) {
  const { params } = usePlace();
  const frame = useRef<HTMLDivElement>(null);
  const { width } = useSize(frame);
  const ink = useInk();
  const shown = peaks.find((peak) => nameOf(peak) === params.drawn) ?? peaks[0]!;
  // What was picked in one space means nothing in another.
  const own = params.drawn === nameOf(shown) ? params : {};
  const keep = (picked: Record<string, number | string | undefined>) => {
    const next = Object.entries({ levels: own.levels, level: own.level, block: own.block, ...picked });
    setParams({ drawn: nameOf(shown), ...Object.fromEntries(next.map(([key, value]) => [key, value?.toString()])) });
  };
  const { rank, capture, space, device } = shown;
  const memory = runSource(run, ["memory"], { rank, capture, space, device: device ?? undefined });
  const zoom = parseInterval(own.levels);
  const size = { columns: Math.ceil((width - LEFT) / 2), rows: HEIGHT / 2, first: zoom?.start, last: zoom?.end };
  const stacked = useAnswer<Stacked>(withQuery(below(memory, "stacked"), size), { keep: true, enabled: width > LEFT });
  const picture = stacked.data;
  const highest = picture?.columns.reduce((a, b) => ((b.allocated_bytes ?? 0) > (a.allocated_bytes ?? 0) ? b : a));
  const level = own.level ? Number(own.level) : highest?.level;
  const block = own.block ? Number(own.block) : undefined;
  const tools = (
    <>
      <span className="muted">Click a block for its stack. Drag to zoom.</span>
      {zoom && (
        <button className="button" onClick={() => keep({ levels: undefined })}>
          Show all
        </button>
      )}
      {peaks.length > 1 && (
        <select
          aria-label="Memory space"
          value={nameOf(shown)}
          onChange={({ target }) => setParams({ drawn: target.value, levels: "", level: "", block: "" })}
        >
          {peaks.map((peak) => (
            <option key={nameOf(peak)}>{nameOf(peak)}</option>
          ))}
        </select>
      )}
    </>
  );
  return (
    <>
      <Picture title="Allocations" tools={tools}>
        <div ref={frame}>
          {picture ? (
            <StackedCanvas
              picture={picture}
              width={width}
              block={block}
              level={level}
              onPick={(level, block) => keep({ level, block })}
              onZoom={(first, last) => keep({ levels: `${first},${last}` })}
            />
          ) : (
            <Pending query={stacked} />
          )}
        </div>
        <div className="memory-legend muted">
          {[...(picture?.parts ?? []), "reserved and free"].map((name, part) => (
            <span key={name} className="row">
              <Swatch color={part === (picture?.parts.length ?? 0) ? ink.line : blockColor(part)} /> {name}
            </span>
          ))}
        </div>
      </Picture>
      {block !== undefined && <BlockDetails source={below(memory, "blocks", block)} />}
      {picture?.has_segments && !stacked.isPlaceholderData && (
        <SegmentMap
          source={withQuery(below(memory, "segments"), { level, cells: MAP_ROWS * Math.ceil(width / 2) })}
          width={width}
          block={block}
          onPick={(block) => keep({ block })}
        />
      )}
    </>
  );
}

/** Memory that is counted for each core has the pictures of the Buffers page instead. */
export function MemoryPictures({ source }: PictureProps) {
  const { run } = usePlace();
  const onDevice = ({ device }: Peak) => Number(device !== null);
  const peaks = useRecords<Peak>(source, "peaks")
    ?.filter(({ counted_per, peak_bytes }) => !counted_per && peak_bytes)
    .sort((a, b) => onDevice(b) - onDevice(a) || b.peak_bytes! - a.peak_bytes!);
  return run && peaks?.length ? <SpacePictures peaks={peaks} run={run} /> : null;
}
