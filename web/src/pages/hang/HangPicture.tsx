import { useCallback } from "react";
import { useRecords } from "../../core/api/records";
import { follow } from "../../core/state/navigation";
import { BoxCanvas, type Arrangement } from "../../widgets/pictures/BoxCanvas";
import { Picture, type PictureProps, type TipItems } from "../../widgets/pictures/Picture";
import { writeWithin } from "../../widgets/ui/canvas";
import { Swatch } from "../../widgets/ui/controls";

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
function arrange(cells: HangCell[], width: number): Arrangement<HangCell> {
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
      wide: across - 2,
      tall: down > 8 ? down - 1 : Math.max(down, isAtFault(cell) ? 4 : 1),
    }));
  return {
    height: TOP + ranks.length * down + 4,
    boxes,
    draw(pen, ink) {
      for (const { cell, x, y, wide, tall } of boxes) {
        pen.fillStyle = isAtFault(cell) ? CULPRIT : COLORS[cell.state]!;
        pen.fillRect(x, y, wide, tall);
        pen.fillStyle = "#1a2130";
        if (tall > 12 && cell.state !== "done") writeWithin(pen, cell.state, x, y + tall / 2, across);
      }
      pen.fillStyle = ink.text;
      for (const column of columns) {
        nameOf(column).forEach((line, at) =>
          writeWithin(pen, line, LEFT + column.position * across - 4, 8 + 14 * at, across + 4),
        );
      }
      ranks.forEach((rank, row) => {
        if (row % Math.ceil(16 / down) === 0) pen.fillText(`rank ${rank}`, 0, TOP + (row + 0.5) * down);
      });
    },
  };
}

const describe = (cell: HangCell): TipItems => [
  ["Rank", `${cell.rank}${cell.is_culprit ? ", a culprit" : ""}`],
  ["Collective", nameOf(cell).join(" ")],
  ["State", cell.state],
];

const openRank = ({ rank }: HangCell) =>
  follow({ to: "rows", view: "hang", table: "hang_ranks", values: { rank: String(rank) } });

export function HangPicture({ source }: PictureProps) {
  const cells = useRecords<HangCell>(source, "hang_grid");
  const atWidth = useCallback((width: number) => arrange(cells ?? [], width), [cells]);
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
      <BoxCanvas label="Ranks against collectives" arrange={atWidth} describe={describe} onPick={openRank} />
    </Picture>
  );
}
