import { useCallback } from "react";
import { BoxCanvas, type Arrangement } from "../../widgets/pictures/BoxCanvas";
import { heatColor, type TipItems } from "../../widgets/pictures/Picture";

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
  columnName: (column: number) => string;
  describe: (cell: Cell) => TipItems;
  onPick: (cell: Cell) => void;
}

const [LEFT, BOTTOM, TALLEST] = [64, 18, 420];
const ascending = (numbers: number[]) => [...new Set(numbers)].sort((a, b) => a - b);

/** Cells never get thinner than a few pixels and the hottest lie on top, so one among thousands stays in view. */
function arrange<Cell extends HeatCell>(
  { cells, rowName, columnName }: Pick<HeatGridProps<Cell>, "cells" | "rowName" | "columnName">,
  width: number,
): Arrangement<Cell> {
  const [columns, rows] = [ascending(cells.map((cell) => cell.column)), ascending(cells.map((cell) => cell.row))];
  const [across, down] = [Math.min((width - LEFT) / columns.length, 120), Math.min(TALLEST / rows.length, 22)];
  const placesOf = (values: number[]) => new Map(values.map((value, index) => [value, index]));
  const [xs, ys] = [placesOf(columns), placesOf(rows)];
  const side = (pitch: number) => (pitch > 8 ? pitch - 1 : Math.max(pitch, 4));
  const [wide, tall, height] = [side(across), side(down), rows.length * down + BOTTOM];
  const boxes = [...cells]
    .sort((a, b) => (a.heat ?? -1) - (b.heat ?? -1))
    .map((cell) => ({ cell, x: LEFT + xs.get(cell.column)! * across, y: ys.get(cell.row)! * down, wide, tall }));
  return {
    height,
    boxes,
    draw(pen, ink) {
      for (const { cell, x, y } of boxes) {
        pen.fillStyle = cell.heat === null ? "#8a93a566" : heatColor(cell.heat);
        pen.fillRect(x, y, wide, tall);
      }
      pen.fillStyle = ink.text;
      rows.forEach(
        (row, at) => at % Math.ceil(16 / down) === 0 && pen.fillText(rowName(row), 0, (at + 0.5) * down + 1),
      );
      columns.forEach(
        (column, at) =>
          at % Math.ceil(64 / across) === 0 && pen.fillText(columnName(column), LEFT + at * across + 2, height - 7),
      );
    },
  };
}

export function HeatGrid<Cell extends HeatCell>({ cells, rowName, columnName, ...rest }: HeatGridProps<Cell>) {
  const atWidth = useCallback(
    (width: number) => arrange({ cells, rowName, columnName }, width),
    [cells, rowName, columnName],
  );
  return <BoxCanvas arrange={atWidth} {...rest} />;
}
