import { FileQuestion, Link } from "lucide-react";
import { useEffect, useMemo } from "react";
import { runSource, useAnswer } from "../../core/api/queries";
import type { Run, RunContents, View } from "../../core/api/types";
import { viewSource } from "../report/request";
import { currentPlace, go, usePlace } from "../../core/state/navigation";
import { FIRST_PAGE, pageOf, selectionOf } from "../../core/state/place";
import { ShownRun } from "../../core/state/run";
import { CopyButton } from "../../widgets/ui/controls";
import { useShortcuts } from "../../widgets/ui/hooks";
import { DownloadMenu } from "../../widgets/ui/Menu";
import { Contained, Notice, Pending, Unavailable } from "../../widgets/ui/notices";
import { HelpButton, ThemeButton } from "./Corner";
import { downloadsOf } from "./downloads";
import { NOT_RECORDED, NotRecorded } from "./NotRecorded";
import { groupPages, type Page } from "./pages";
import { SelectionBar } from "./SelectionBar";
import { Sidebar } from "./Sidebar";

function PageBody({ page, run }: { page: Page | undefined; run: RunContents }) {
  if (!page) return <Notice icon={FileQuestion} title="There is no such page" />;
  const availability = page.availability?.(run);
  if (availability?.available === false) return <Unavailable title={page.title} availability={availability} />;
  return <page.component run={run} view={page.view} />;
}

export function RunShell({ id, runs }: { id: string; runs: Run[] }) {
  const place = usePlace();
  const selection = selectionOf(place.params);
  const views = useAnswer<{ views: View[] }>({ path: "views" });
  const described = { rank: selection.rank, "step-marker": selection["step-marker"] };
  const contents = useAnswer<RunContents>(runSource(id, [], described), { keep: true });
  const shown = useMemo(() => ({ run: contents.data, views: views.data?.views ?? [] }), [contents.data, views.data]);
  const groups = groupPages(views.data?.views ?? [], contents.data);
  const offered = [...groups.offered.values()].flat();
  const page = [...offered, ...groups.lacking].find(({ name }) => name === place.page);
  // Asked for while the run still loads, so that the server goes straight on to it.
  useAnswer(page?.view ? viewSource(id, page.view, place.params) : runSource(id), {
    enabled: page?.name === FIRST_PAGE,
  });
  const name = runs.find((run) => run.id === id)?.name ?? "Unknown run";

  useEffect(() => {
    document.title = [page?.title, name, "opscope"].filter(Boolean).join(" · ");
  }, [page?.title, name]);

  function turn(by: number) {
    // Keys may come faster than renders, so the address says where we are.
    const now = currentPlace();
    const next = offered.at((offered.findIndex((other) => other.name === now.page) + by) % offered.length);
    if (next) go(pageOf(now, next.name));
  }
  useShortcuts({
    "[": () => turn(-1),
    "]": () => turn(1),
    "/": () => document.querySelector<HTMLInputElement>("main [role=searchbox]")?.select(),
  });

  return (
    <div className="shell">
      <Sidebar name={name} runs={runs} groups={groups} />
      <header className="top-bar">
        <SelectionBar run={contents.data} />
        <span className="spacer" />
        <DownloadMenu label="Report" choices={downloadsOf(id, name, page?.view, place.params)} />
        <CopyButton icon={Link} label="Copy a link to this view" text={() => window.location.href} />
        <ThemeButton />
        <HelpButton />
      </header>
      <main key={place.page}>
        <ShownRun value={shown}>
          {!contents.data ? (
            <Pending query={contents} title={`${name} could not be opened`} />
          ) : !views.data ? (
            <Pending query={views} />
          ) : (
            <Contained>
              {place.page === NOT_RECORDED ? (
                <NotRecorded pages={groups.lacking} run={contents.data} />
              ) : (
                <PageBody page={page} run={contents.data} />
              )}
            </Contained>
          )}
        </ShownRun>
      </main>
    </div>
  );
}
