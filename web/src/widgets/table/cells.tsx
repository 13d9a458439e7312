import { ChartGantt, X } from "lucide-react";
import { createContext, useContext } from "react";
import type { Cell, Column } from "../../core/api/types";
import { exactText, formatCell, grouped, UNKNOWN } from "../../core/format/units";
import { usePlace } from "../../core/state/navigation";
import { linkTo, referenceOfCell, type Reference } from "../../core/state/references";
import { CopyButton, IconButton, Properties } from "../ui/controls";
import type { Row } from "./useRows";

/** Rows lead to the timeline only in a run that has one. */
export const HasTimeline = createContext(false);

function TimelineLink({ reference }: { reference: Reference }) {
  const href = linkTo(usePlace(), reference);
  return (
    <a className="icon-button" href={href} title="Show on the timeline" aria-label="Show on the timeline">
      <ChartGantt />
    </a>
  );
}

/** Their cells are sentences of opscope's own, which mark code for a terminal. */
const SENTENCE_TABLES = ["advice", "not_checked", "rules"];

interface CellProps {
  table: string;
  row: Row;
  columns: Column[];
  index: number;
  maximum: number | null | undefined;
}

export function TableCell({ table, row, columns, index, maximum }: CellProps) {
  const column = columns[index]!;
  const cell = row.cells[index] ?? null;
  const shown = row.short[index] ?? formatCell(cell, column.unit);
  const text = SENTENCE_TABLES.includes(table) ? shown.replaceAll("`", "") : shown;
  const share = column.additive && typeof cell === "number" && maximum ? cell / maximum : 0;
  const hasTimeline = useContext(HasTimeline);
  const isPlaced = hasTimeline && !row.notSpans.includes(String(cell));
  const reference = isPlaced ? referenceOfCell(table, columns, row.cells, index) : undefined;
  const classes = [column.unit === "text" ? "" : "numeric", text === UNKNOWN ? "unknown" : ""];
  return (
    <div
      role="gridcell"
      className={classes.join(" ")}
      title={cell === null ? "Unknown" : exactText(cell).slice(0, 600)}
    >
      {share !== 0 && (
        <span className={share < 0 ? "cell-bar negative" : "cell-bar"} style={{ scale: `${Math.abs(share)} 1` }} />
      )}
      <span className="clipped">{text}</span>
      {reference && <TimelineLink reference={reference} />}
    </div>
  );
}

function fullText(cell: Cell, unit: string): string {
  if (typeof cell === "number" && ["ns", "bytes"].includes(unit) && Math.abs(cell) >= 1000) {
    return `${formatCell(cell, unit)} (${grouped(cell)} ${unit})`;
  }
  return unit === "number" ? exactText(cell) : formatCell(cell, unit);
}

/** Every cell of a row in full, those of hidden columns too. */
export function RowDetails({ row, columns, onClose }: { row: Row; columns: Column[]; onClose: () => void }) {
  const items = columns.map((column, index): [string, string] => [
    column.label,
    fullText(row.cells[index] ?? null, column.unit),
  ]);
  return (
    <section className="row-details" aria-label="Row">
      <Properties items={items} />
      <CopyButton label="Copy the row" text={() => row.cells.map(exactText).join("\t")} />
      <IconButton icon={X} label="Close" onClick={onClose} />
    </section>
  );
}
