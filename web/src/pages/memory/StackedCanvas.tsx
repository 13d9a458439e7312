import { useEffect, useRef, useState, type MouseEvent, type PointerEvent } from "react";
import { formatDuration, formatNumber, grouped } from "../../core/format/units";
import { useInk } from "../../core/state/theme";
import { useTip } from "../../widgets/pictures/Picture";
import { clamp, freshPen } from "../../widgets/ui/canvas";
import { followDrag } from "../../widgets/ui/hooks";
import { blockColor, runAt, runsOf, type Stacked, type StackedColumn } from "./cells";

export const [LEFT, HEIGHT, BOTTOM] = [68, 320, 20];

interface StackedCanvasProps {
  picture: Stacked;
  width: number;
  block?: number;
  level?: number;
  onPick: (level: number, block?: number) => void;
  onZoom: (first: number, last: number) => void;
}

const momentOf = ({ time_ns, level }: StackedColumn) =>
  time_ns === null ? `entry ${grouped(level)}` : formatDuration(time_ns);
const bytesText = (bytes: number | null) => (bytes === null ? "" : formatNumber(bytes, "bytes"));

export function StackedCanvas({ picture, width, block, level, onPick, onZoom }: StackedCanvasProps) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const ink = useInk();
  const { show, tip } = useTip();
  const [dragged, setDragged] = useState<[number, number]>();
  const { columns, rows, first, last, top_bytes: top } = picture;
  const [plot, tall] = [width - LEFT, HEIGHT / rows];
  const wide = plot / columns.length;

  useEffect(() => {
    const pen = freshPen(canvas.current!, width, HEIGHT + BOTTOM, ink.font);
    columns.forEach((column, index) => {
      const x = Math.round(LEFT + index * wide);
      const size = Math.round(LEFT + (index + 1) * wide) - x;
      pen.fillStyle = ink.line;
      pen.fillRect(x, HEIGHT, size, (-HEIGHT * (column.reserved_bytes ?? 0)) / top);
      for (const run of runsOf(column.runs)) {
        pen.fillStyle = run.block === block ? ink.text : blockColor(run.part, run.block);
        pen.fillRect(x, HEIGHT - run.end * tall, size, (run.end - run.start) * tall);
      }
    });
    pen.fillStyle = ink.muted;
    for (const share of [0, 0.25, 0.5, 0.75, 1])
      pen.fillText(formatNumber(top * share, "bytes"), 0, clamp(HEIGHT * (1 - share), 6, HEIGHT - 6));
    for (let x = 0; x < plot - 60; x += 140)
      pen.fillText(momentOf(columns[Math.floor(x / wide)]!), LEFT + x, HEIGHT + BOTTOM / 2 + 1);
    pen.fillStyle = ink.text;
    if (level !== undefined && first <= level && level < last)
      pen.fillRect(LEFT + (plot * (level + 0.5 - first)) / (last - first), 0, 1, HEIGHT);
  }, [columns, first, last, top, width, plot, wide, tall, block, level, ink]);

  function cellAt(x: number, y: number) {
    const column = columns[clamp(Math.floor((x - LEFT) / wide), 0, columns.length - 1)]!;
    return { column, run: runAt(column.runs, Math.floor((HEIGHT - y) / tall)) };
  }

  function hover(event: MouseEvent) {
    const { column, run } = cellAt(event.nativeEvent.offsetX, event.nativeEvent.offsetY);
    show(event, [
      ["At", momentOf(column)],
      ["Allocated", bytesText(column.allocated_bytes)],
      ["Reserved", bytesText(column.reserved_bytes)],
      ["Here", run ? picture.parts[run.part] : ""],
    ]);
  }

  function press(event: PointerEvent) {
    const box = event.currentTarget.getBoundingClientRect();
    const xOf = ({ clientX }: { clientX: number }) => clamp(clientX - box.left, LEFT, width);
    const [from, y] = [xOf(event), event.clientY - box.top];
    const ordered = (to: number): [number, number] => [Math.min(from, to), Math.max(from, to)];
    const levelAt = (x: number) => first + ((x - LEFT) / plot) * (last - first);
    followDrag(
      (moved) => setDragged(ordered(xOf(moved))),
      (ended) => {
        setDragged(undefined);
        const [left, right] = ordered(xOf(ended));
        if (right - left > 4) return onZoom(Math.floor(levelAt(left)), Math.min(Math.ceil(levelAt(right)), last));
        const { column, run } = cellAt(from, y);
        onPick(column.level, run && run.block >= 0 ? run.block : undefined);
      },
    );
  }

  return (
    <div className="memory-stacked">
      <canvas
        ref={canvas}
        role="img"
        aria-label="Allocations over time"
        onMouseMove={hover}
        onMouseLeave={(event) => show(event, undefined)}
        onPointerDown={press}
      />
      {dragged && <i style={{ left: dragged[0], width: dragged[1] - dragged[0], height: HEIGHT }} />}
      {tip}
    </div>
  );
}
