import { useEffect, useMemo, useRef, type MouseEvent } from "react";
import { heatColor, useTip, type TipItems } from "../../widgets/pictures/Picture";
import { useInk } from "../../core/state/theme";
import { clamp, freshPen } from "../../widgets/ui/canvas";
import { useSize } from "../../widgets/ui/hooks";

export interface HeatCell {
  column: number;
  row: number;
  /** From 0 to 1. Without one the cell is grey. */
  heat: number | null;
}

interface HeatGridProps<Cell> {
  label: string;
  cells: Cell[];
  rowName: (row: number) => string;
  describe: (cell: Cell) => TipItems;
  onPick: (cell: Cell) => void;
}

const [LEFT, BOTTOM, TALLEST] = [64, 18, 420];
const ascending = (numbers: number[]) => [...new Set(numbers)].sort((a, b) => a - b);

/** Cells never get thinner than a few pixels and the hottest lie on top, so one among thousands stays in view. */
function arrange<Cell extends HeatCell>(cells: Cell[], width: number) {
  const [columns, rows] = [ascending(cells.map((cell) => cell.column)), ascending(cells.map((cell) => cell.row))];
  const [across, down] = [Math.min((width - LEFT) / columns.length, 120), Math.min(TALLEST / rows.length, 22)];
  const placesOf = (values: number[]) => new Map(values.map((value, index) => [value, index]));
  const [xs, ys] = [placesOf(columns), placesOf(rows)];
  const side = (pitch: number) => (pitch > 8 ? pitch - 1 : Math.max(pitch, 4));
  const boxes = [...cells]
    .sort((a, b) => (a.heat ?? -1) - (b.heat ?? -1))
    .map((cell) => ({ cell, x: LEFT + xs.get(cell.column)! * across, y: ys.get(cell.row)! * down }));
  return {
    columns,
    rows,
    across,
    down,
    boxes,
    wide: side(across),
    tall: side(down),
    height: rows.length * down + BOTTOM,
  };
}

export function HeatGrid<Cell extends HeatCell>({ label, cells, rowName, describe, onPick }: HeatGridProps<Cell>) {
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width } = useSize(frame);
  const ink = useInk();
  const { show, tip } = useTip();
  const grid = useMemo(() => arrange(cells, width), [cells, width]);
  useEffect(() => {
    if (width === 0) return;
    const pen = freshPen(canvas.current!, width, grid.height, ink.font);
    for (const { cell, x, y } of grid.boxes) {
      pen.fillStyle = cell.heat === null ? "#8a93a566" : heatColor(clamp(cell.heat, 0, 1));
      pen.fillRect(x, y, grid.wide, grid.tall);
    }
    pen.fillStyle = ink.text;
    grid.rows.forEach(
      (row, at) => at % Math.ceil(16 / grid.down) === 0 && pen.fillText(rowName(row), 0, (at + 0.5) * grid.down + 1),
    );
    grid.columns.forEach(
      (column, at) =>
        at % Math.ceil(40 / grid.across) === 0 &&
        pen.fillText(String(column), LEFT + at * grid.across + 2, grid.height - 7),
    );
  }, [grid, ink, rowName, width]);
  const cellAt = ({ nativeEvent: { offsetX, offsetY } }: MouseEvent) =>
    grid.boxes.findLast(
      ({ x, y }) => x <= offsetX && offsetX <= x + grid.wide && y <= offsetY && offsetY <= y + grid.tall,
    )?.cell;
  const withCell = (event: MouseEvent, act: (cell: Cell) => void) => {
    const cell = cellAt(event);
    if (cell) act(cell);
    else show(event, undefined);
  };
  return (
    <div ref={frame}>
      <canvas
        ref={canvas}
        role="img"
        aria-label={label}
        style={{ width: "100%", height: grid.height }}
        onMouseMove={(event) => withCell(event, (cell) => show(event, describe(cell)))}
        onMouseLeave={(event) => show(event, undefined)}
        onClick={(event) => withCell(event, onPick)}
      />
      {tip}
    </div>
  );
}
