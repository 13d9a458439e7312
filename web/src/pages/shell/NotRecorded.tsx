import type { RunContents } from "../../core/api/types";
import { groupBy } from "../../widgets/charts/series";
import { Prose } from "../../widgets/ui/Prose";
import type { Page } from "./pages";

export const NOT_RECORDED = "not-recorded";

/** The pages that the run has no data for. Those that lack the same are listed together. */
export function NotRecorded({ pages, run }: { pages: Page[]; run: RunContents }) {
  const byReason = groupBy(pages, (page) => page.availability?.(run)?.reason ?? "");
  return (
    <article className="report lacking">
      <header>
        <div>
          <h1>Not recorded</h1>
          <p className="muted">What this run cannot show, and how to record it</p>
        </div>
      </header>
      {[...byReason].map(([reason, group]) => (
        <section key={reason} className="card">
          <h2>{group.map(({ title }) => title).join(", ")}</h2>
          <p className="muted">
            <Prose text={reason} />
          </p>
          <p>
            <Prose text={group[0]!.availability?.(run)?.hint ?? ""} />
          </p>
        </section>
      ))}
    </article>
  );
}
