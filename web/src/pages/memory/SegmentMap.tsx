import { useEffect, useRef, type MouseEvent } from "react";
import type { Source } from "../../core/api/client";
import { useAnswer } from "../../core/api/queries";
import { counted, formatDuration, formatNumber, grouped } from "../../core/format/units";
import { useInk } from "../../core/state/theme";
import { Picture } from "../../widgets/pictures/Picture";
import { freshPen } from "../../widgets/ui/canvas";
import { blockColor, FREE, runAt, runsOf, type Segments } from "./cells";

export const MAP_ROWS = 16;
const ROW = 14;

interface SegmentMapProps {
  source: Source;
  width: number;
  block?: number;
  onPick: (block?: number) => void;
}

function captionOf(map: Segments): string {
  const bytes = (count: number) => formatNumber(count, "bytes");
  const moment = map.time_ns === null ? `entry ${grouped(map.level)}` : formatDuration(map.time_ns);
  return `At ${moment}: ${bytes(map.allocated_bytes)} of ${bytes(map.reserved_bytes)} in use, in ${counted(map.segments, "segment")}. The largest free piece is ${bytes(map.largest_free_bytes)}.`;
}

/** The reserved memory by address, wrapped like text. A tick begins each segment. */
export function SegmentMap({ source, width, block, onPick }: SegmentMapProps) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const ink = useInk();
  const map = useAnswer<Segments>(source, { keep: true }).data;
  const perRow = (map?.cells ?? MAP_ROWS) / MAP_ROWS;
  const wide = width / perRow;

  useEffect(() => {
    if (!map) return;
    const pen = freshPen(canvas.current!, width, MAP_ROWS * ROW, ink.font);
    for (const run of runsOf(map.runs)) {
      pen.fillStyle = run.block === FREE ? ink.line : run.block === block ? ink.text : blockColor(run.part, run.block);
      for (let row = Math.floor(run.start / perRow); row * perRow < run.end; row++) {
        const [from, to] = [Math.max(run.start - row * perRow, 0), Math.min(run.end - row * perRow, perRow)];
        pen.fillRect(from * wide, row * ROW, (to - from) * wide, ROW - 2);
      }
    }
    pen.fillStyle = ink.text;
    for (const cell of map.starts) pen.fillRect((cell % perRow) * wide, Math.floor(cell / perRow) * ROW, 1, ROW / 2);
  }, [map, width, perRow, wide, block, ink]);

  function pick({ nativeEvent: { offsetX, offsetY } }: MouseEvent) {
    const run = runAt(map?.runs ?? [], Math.floor(offsetY / ROW) * perRow + Math.floor(offsetX / wide));
    onPick(run && run.block >= 0 ? run.block : undefined);
  }

  return (
    <Picture title="Segments" tools={map && <span className="muted">{captionOf(map)}</span>}>
      <canvas ref={canvas} role="img" aria-label="Map of segments" onClick={pick} />
    </Picture>
  );
}
