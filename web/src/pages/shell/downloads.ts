import { below, withQuery } from "../../core/api/client";
import { runSource } from "../../core/api/queries";
import type { View } from "../../core/api/types";
import { listOf, selectionOf, type Params } from "../../core/state/place";
import type { DownloadChoice } from "../../widgets/ui/Menu";
import { viewSource } from "../report/request";

/** All that the command line writes of a run. What `view` shows, with its options and other runs, is part of it. */
export function downloadsOf(id: string, name: string, view: View | undefined, params: Params): DownloadChoice[] {
  const shown = view && 1 + listOf(params.with).length >= view.required_inputs ? view : undefined;
  const source = shown && viewSource(id, shown, params);
  const selection = selectionOf(params);
  const report = (label: string, format: string) => ({
    label,
    source: runSource(id, ["report"], { ...selection, ...source?.query, view: shown?.name, format }),
    fileName: `${name}.${format}`,
  });
  const exported = (label: string, format: string, extension: string) => ({
    label,
    source: runSource(id, ["export"], { ...selection, format }),
    fileName: `${name}.${extension}`,
  });
  const ofView = (format: string, label: string) =>
    source ? [{ label, source: withQuery(source, { format }), fileName: `${shown.name}.${format}` }] : [];
  return [
    ...(shown?.files ?? []).map(({ name: fileName, label, options }) => ({
      label,
      source: below(source!, "files", fileName),
      fileName,
      options,
    })),
    report("Every view as one HTML file", "html"),
    report("Every view as a workbook", "xlsx"),
    ...ofView("html", "This view as HTML"),
    ...ofView("xlsx", "This view as a workbook"),
    ...ofView("md", "This view as Markdown"),
    ...ofView("json", "This view as JSON"),
    exported("Chrome trace, for Perfetto", "chrome", "json"),
    exported("SQLite database", "sqlite", "sqlite"),
  ];
}
