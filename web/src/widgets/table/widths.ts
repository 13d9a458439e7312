import type { TablePage } from "../../core/api/types";
import { formatCell } from "../../core/format/units";

const CHARACTER = 7.2;

export interface Width {
  least: number;
  /** The share that it takes of any room left over. */
  stretch: number;
}

/** Widths to suit the first rows: figures get what they need, and long names the rest. */
export function columnWidths(page: TablePage): Width[] {
  return page.columns.map((column, index) => {
    const lengths = page.rows.map(
      (row, at) => (page.short[column.name]?.[at] ?? formatCell(row[index], column.unit)).length,
    );
    const content =
      Math.max(0, ...lengths) * CHARACTER + (column.span_name || column.stretch || column.timeline_step ? 56 : 34);
    const heading = column.label.length * 6.6 + 40;
    if (column.unit !== "text") {
      return {
        least: Math.max(heading, Math.min(content, 220), column.additive ? 96 : 0),
        stretch: column.additive ? 2 : 0.8,
      };
    }
    const long = content > 200;
    return {
      least: Math.max(heading, Math.min(content, index === 0 || column.span_name ? 300 : 200)),
      stretch: long ? Math.min(content, 700) / 50 : 1,
    };
  });
}
