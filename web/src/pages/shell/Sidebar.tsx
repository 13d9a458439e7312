import { Check, CircleOff, FolderOpen } from "lucide-react";
import { Fragment } from "react";
import type { Run } from "../../core/api/types";
import { usePlace } from "../../core/state/navigation";
import { hashOf, HOME, pageOf } from "../../core/state/place";
import { Menu } from "../../widgets/ui/Menu";
import { Brand } from "./Corner";
import { NOT_RECORDED } from "./NotRecorded";
import type { Page, PageGroups } from "./pages";

function PageLinks({ pages }: { pages: Page[] }) {
  const place = usePlace();
  return pages.map((page) => (
    <a
      key={page.name}
      href={hashOf(pageOf(place, page.name))}
      title={page.view?.description}
      aria-current={page.name === place.page ? "page" : undefined}
    >
      <page.icon />
      <span className="clipped">{page.title}</span>
    </a>
  ));
}

export function Sidebar({ name, runs, groups }: { name: string; runs: Run[]; groups: PageGroups }) {
  const place = usePlace();
  return (
    <aside className="sidebar">
      <Brand />
      <Menu
        label="Switch run"
        className="button run-switch"
        face={
          <span className="clipped spacer" title={name}>
            {name}
          </span>
        }
      >
        {runs.map((run) => (
          <a
            key={run.id}
            className="menu-item"
            title={run.path}
            href={hashOf({ run: run.id, page: place.page, params: {} })}
          >
            <span className="clipped spacer">{run.name}</span>
            {run.id === place.run && <Check />}
          </a>
        ))}
        <hr />
        <a className="menu-item" href={hashOf(HOME)}>
          <FolderOpen /> Open or upload a run…
        </a>
      </Menu>
      <nav aria-label="Pages">
        {[...groups.offered].map(([question, pages]) => (
          <Fragment key={question}>
            {question && <h2 className="question">{question}</h2>}
            <PageLinks pages={pages} />
          </Fragment>
        ))}
        {groups.lacking.length > 0 && (
          <a
            className="not-recorded"
            href={hashOf(pageOf(place, NOT_RECORDED))}
            aria-current={place.page === NOT_RECORDED ? "page" : undefined}
          >
            <CircleOff /> Not recorded ({groups.lacking.length})
          </a>
        )}
      </nav>
    </aside>
  );
}
