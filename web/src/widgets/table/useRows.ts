import { useQueries } from "@tanstack/react-query";
import { withQuery, type Source } from "../../core/api/client";
import { answerOptions, useAnswer } from "../../core/api/queries";
import type { Cell, TablePage } from "../../core/api/types";

const PAGE_ROWS = 200;

export interface Row {
  cells: Cell[];
  /** For columns of C++ names. */
  short: (string | null | undefined)[];
  notSpans: string[];
}

const pageSource = (source: Source, page: number) => withQuery(source, { offset: page * PAGE_ROWS, limit: PAGE_ROWS });

export function useFirstPage(source: Source, options: { keep?: boolean; enabled?: boolean } = {}) {
  return useAnswer<TablePage>(pageSource(source, 0), options);
}

/** Fetches the pages that hold these rows. The function that it returns gives undefined for a row still on its way. */
export function useRows(source: Source, firstPage: TablePage | undefined, indices: number[]) {
  const numbers = [...new Set(indices.map((index) => Math.floor(index / PAGE_ROWS)))].filter((page) => page > 0);
  const pages = useQueries({
    queries: numbers.map((page) => ({ ...answerOptions<TablePage>(pageSource(source, page)), gcTime: 10_000 })),
  });
  return (index: number): Row | undefined => {
    const page = index < PAGE_ROWS ? firstPage : pages[numbers.indexOf(Math.floor(index / PAGE_ROWS))]?.data;
    const cells = page?.rows[index % PAGE_ROWS];
    return (
      cells && {
        cells,
        short: page.columns.map(({ name }) => page.short[name]?.[index % PAGE_ROWS]),
        notSpans: page.not_spans,
      }
    );
  };
}
