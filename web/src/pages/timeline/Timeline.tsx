import { Crop, Maximize2, Scan, X, ZoomIn, ZoomOut } from "lucide-react";
import { useMemo, useState, type ReactNode } from "react";
import { below, request, withQuery, type Source } from "../../core/api/client";
import { useAnswer } from "../../core/api/queries";
import type { Span, SpanDetails, TimelineProfile } from "../../core/api/types";
import { counted, formatDuration } from "../../core/format/units";
import { setParams, setSelection, usePlace } from "../../core/state/navigation";
import { intervalText, listOf, parseInterval, toggled, type Interval, type Params } from "../../core/state/place";
import { DataTable } from "../../widgets/table/DataTable";
import { IconButton } from "../../widgets/ui/controls";
import { useShortcuts } from "../../widgets/ui/hooks";
import { Pending } from "../../widgets/ui/notices";
import { Drawer, SpanPanel } from "./Details";
import { lanesHiding, layOutLanes, selectedTimeOf, type Layout } from "./lanes";
import type { Area } from "./scene";
import { SearchBox, useSearch } from "./Search";
import { Stage } from "./Stage";
import { useCriticalPath } from "./useCriticalPath";
import { useViewport } from "./useViewport";
import { hull, intervalOf, lengthOf, padded, revealing, zoomed } from "./viewport";

function select({ span, area }: { span?: string; area?: Area }) {
  setParams({ span, area: area && intervalText(area), "area-tracks": area?.tracks.join(",") });
}

function areaOf(params: Params): Area | null {
  const interval = parseInterval(params.area);
  return interval && { ...interval, tracks: listOf(params["area-tracks"]) };
}

/**
 * A range counts from each profile's own start, so other ranks get a shift, and one that lies within a single rank
 * selects that rank too. Pages select device work by its launch, so an area on streams alone becomes those launches.
 */
async function limitPagesTo(area: Area, timeline: Source, layout: Layout, profiles: TimelineProfile[]) {
  const lanes = area.tracks.flatMap((id) => layout.all.get(id) ?? []);
  const onStreams = lanes.length > 0 && lanes.every((lane) => lane.type === "track" && lane.track.device !== null);
  const asked = { start: Math.floor(area.start), end: Math.ceil(area.end), tracks: area.tracks.join(",") };
  const { start, end } = onStreams ? await request<Interval>(withQuery(below(timeline, "launches"), asked)) : area;
  const owners = [...new Set(lanes.map((lane) => lane.profile))];
  const single = owners.length === 1 ? owners[0] : undefined;
  const origin = single?.start ?? Math.min(...profiles.map((profile) => profile.start));
  const shifted = single ? [] : profiles.filter((profile) => profile.start !== origin);
  setSelection({
    range: intervalText({ start: Math.max(0, start - origin), end: Math.max(1, end - origin, start - origin + 1) }),
    "range-shift": shifted.map((profile) => `${profile.rank}:${origin - profile.start}`).join(","),
    ...(profiles.length > 1 && single && { rank: String(single.rank) }),
  });
}

interface TimelineProps {
  timeline: Source;
  profiles: TimelineProfile[];
  /** Controls for the toolbar. */
  children: ReactNode;
}

export function Timeline({ timeline, profiles, children }: TimelineProps) {
  const { params } = usePlace();
  const layout = useMemo(
    () => layOutLanes(profiles, listOf(params.flip), listOf(params.pin)),
    [profiles, params.flip, params.pin],
  );
  const bounds = padded(hull(profiles), 0.005);
  const inSelection = [...layout.all.values()].flatMap((lane) => selectedTimeOf(lane, params) ?? []);
  const home = inSelection.length ? padded(hull(inSelection), 0.03) : bounds;
  const [view, move] = useViewport(bounds, home);
  const [sought, setSought] = useState<Span>();
  const details = useAnswer<SpanDetails>(below(timeline, "spans", params.span ?? ""), {
    enabled: Boolean(params.span),
    keep: true,
  });
  const selected = params.span ? details.data : undefined;
  const area = areaOf(params);
  const critical = useCriticalPath(profiles);
  const chosen = selected ? { ...intervalOf(selected), tracks: [selected.track] } : area;

  function reveal(span: Span) {
    setParams({ flip: lanesHiding(layout, span).reduce(toggled, params.flip ?? "") });
    select({ span: span.id });
    setSought({ ...span });
    move((current) => revealing(current, intervalOf(span)));
  }
  const search = useSearch(timeline, view.start, reveal);
  // A link that names a span scrolls to it once.
  const [linked, setLinked] = useState(params.span);
  if (selected && selected.id === linked) {
    setLinked(undefined);
    setSought(selected);
  }

  const fit = () => chosen && move(() => padded(chosen, 0.1));
  const limit = () => chosen && void limitPagesTo(chosen, timeline, layout, profiles);
  const fitAll = () => move(() => bounds);
  useShortcuts({ f: fit, r: limit, 0: fitAll, Escape: () => select({}) });
  const actions = (
    <>
      <button className="button" title="Limit every page to this time (R)" onClick={limit}>
        <Crop /> Use as range
      </button>
      <IconButton icon={Scan} label="Fit the selection (F)" onClick={fit} />
      <IconButton icon={X} label="Clear the selection (Esc)" onClick={() => select({})} />
    </>
  );

  return (
    <div className="timeline">
      <div className="toolbar">
        <SearchBox search={search} />
        <span className="spacer" />
        <label className="button" title="Mark in red what decides the length of each step">
          <input
            type="checkbox"
            checked={Boolean(params.critical)}
            onChange={({ target }) => setParams({ critical: target.checked ? "1" : undefined })}
          />
          Critical path
        </label>
        {children}
        <span className="key-hint muted">
          <kbd>W</kbd> <kbd>S</kbd> zoom <kbd>A</kbd> <kbd>D</kbd> pan
        </span>
        <IconButton icon={ZoomOut} label="Zoom out (S)" onClick={() => move((current) => zoomed(current, 2, 0.5))} />
        <IconButton icon={ZoomIn} label="Zoom in (W)" onClick={() => move((current) => zoomed(current, 0.5, 0.5))} />
        <IconButton icon={Maximize2} label="Fit everything (0)" onClick={fitAll} />
      </div>
      <Stage
        {...{ timeline, layout, view, bounds, move, params, selected, area, sought, critical }}
        highlights={search.highlights}
        onSelect={select}
      />
      {params.span ? (
        <Drawer label="Span">
          {selected ? <SpanPanel span={selected} onSpan={reveal} actions={actions} /> : <Pending query={details} />}
        </Drawer>
      ) : (
        area && (
          <Drawer label="Range">
            <DataTable
              name="totals"
              actions={actions}
              source={withQuery(below(timeline, "totals"), { ...area, tracks: area.tracks.join(",") })}
            >
              <h2 className="figure">
                {formatDuration(lengthOf(area))}{" "}
                <span className="muted">
                  on {area.tracks.length ? counted(area.tracks.length, "track") : "all tracks"}
                </span>
              </h2>
            </DataTable>
          </Drawer>
        )
      )}
    </div>
  );
}
