import { useEffect, useMemo, useRef, type MouseEvent } from "react";
import { useRecords } from "../../core/api/records";
import { useInk } from "../../core/state/theme";
import { Picture, useTip, type PictureProps } from "../../widgets/pictures/Picture";
import { freshPen, writeWithin } from "../../widgets/ui/canvas";
import { Swatch } from "../../widgets/ui/controls";
import { useSize } from "../../widgets/ui/hooks";

interface HangCell {
  rank: number;
  position: number;
  operation: string;
  sequence: number | null;
  group_name: string | null;
  state: string;
  is_culprit: boolean;
}

const COLORS: Record<string, string> = {
  done: "#9fd0b0",
  unknown: "#d5dae3",
  queued: "#f6dfae",
  waiting: "#f0b04e",
  absent: "#b9a3e8",
  "no dump": "#e5636b",
  differs: "#e5636b",
  stuck: "#e5636b",
};
const CULPRIT = "#e5636b";
const [LEFT, TOP, TALLEST] = [72, 46, 560];

const nameOf = ({ operation, sequence, group_name }: HangCell) =>
  sequence === null ? [operation] : [operation, `#${sequence}`, `group ${group_name}`];

const isAtFault = (cell: HangCell) => cell.is_culprit && !["done", "unknown", "queued", "waiting"].includes(cell.state);

/** Among thousands of ranks a culprit's cells keep a few pixels, and lie on top. */
function arrange(cells: HangCell[], width: number) {
  const ranks = [...new Set(cells.map(({ rank }) => rank))].sort((a, b) => a - b);
  const rows = new Map(ranks.map((rank, row) => [rank, row]));
  const columns = [...new Map(cells.map((cell) => [cell.position, cell])).values()];
  const [across, down] = [Math.min((width - LEFT) / columns.length, 170), Math.min(TALLEST / ranks.length, 22)];
  const boxes = [...cells]
    .sort((a, b) => Number(isAtFault(a)) - Number(isAtFault(b)))
    .map((cell) => ({
      cell,
      x: LEFT + cell.position * across,
      y: TOP + rows.get(cell.rank)! * down,
      tall: down > 8 ? down - 1 : Math.max(down, isAtFault(cell) ? 4 : 1),
    }));
  return { ranks, columns, across, down, boxes, height: TOP + ranks.length * down + 4 };
}

function HangGrid({ cells }: { cells: HangCell[] }) {
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width } = useSize(frame);
  const ink = useInk();
  const { show, tip } = useTip();
  const grid = useMemo(() => arrange(cells, width), [cells, width]);
  useEffect(() => {
    const pen = freshPen(canvas.current!, width, grid.height, ink.font);
    for (const { cell, x, y, tall } of grid.boxes) {
      pen.fillStyle = isAtFault(cell) ? CULPRIT : COLORS[cell.state]!;
      pen.fillRect(x, y, grid.across - 2, tall);
      pen.fillStyle = "#1a2130";
      if (tall > 12 && cell.state !== "done") writeWithin(pen, cell.state, x, y + tall / 2, grid.across);
    }
    pen.fillStyle = ink.text;
    for (const column of grid.columns) {
      nameOf(column).forEach((line, at) =>
        writeWithin(pen, line, LEFT + column.position * grid.across - 4, 8 + 14 * at, grid.across + 4),
      );
    }
    grid.ranks.forEach((rank, row) => {
      if (row % Math.ceil(16 / grid.down) === 0) pen.fillText(`rank ${rank}`, 0, TOP + (row + 0.5) * grid.down);
    });
  }, [grid, ink, width]);

  function hover(event: MouseEvent) {
    const { offsetX, offsetY } = event.nativeEvent;
    const cell = grid.boxes.findLast(
      ({ x, y, tall }) => x <= offsetX && offsetX < x + grid.across && y <= offsetY && offsetY <= y + tall,
    )?.cell;
    show(
      event,
      cell && [
        ["Rank", `${cell.rank}${cell.is_culprit ? ", a culprit" : ""}`],
        ["Collective", nameOf(cell).join(" ")],
        ["State", cell.state],
      ],
    );
  }
  return (
    <div ref={frame} style={{ overflow: "hidden" }}>
      <canvas
        ref={canvas}
        role="img"
        aria-label="Ranks against collectives"
        onMouseMove={hover}
        onMouseLeave={(event) => show(event, undefined)}
      />
      {tip}
    </div>
  );
}

export function HangPicture({ source }: PictureProps) {
  const cells = useRecords<HangCell>(source, "hang_grid");
  if (!cells?.length) return null;
  const legend = [
    ...["done", "queued", "waiting", "absent"].map((name) => [name, COLORS[name]!]),
    ["culprit", CULPRIT],
  ];
  const tools = legend.map(([name, color]) => (
    <span key={name} className="row muted">
      <Swatch color={color!} /> {name}
    </span>
  ));
  return (
    <Picture title="Ranks against collectives" tools={tools}>
      <HangGrid cells={cells} />
    </Picture>
  );
}
