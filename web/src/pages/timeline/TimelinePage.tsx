import { ChartGantt } from "lucide-react";
import { useEffect } from "react";
import { withQuery } from "../../core/api/client";
import { runSource, useAnswer } from "../../core/api/queries";
import type { SearchResult, TimelineProfile } from "../../core/api/types";
import type { PageProps } from "../shell/pages";
import { setParams, setSelection, usePlace } from "../../core/state/navigation";
import { selectionOf } from "../../core/state/place";
import { Segmented } from "../../widgets/ui/controls";
import { Loading, Notice, Pending } from "../../widgets/ui/notices";
import { MOST_PROFILES, shownProfiles } from "./lanes";
import { Timeline } from "./Timeline";
import "./timeline.css";

const ALIGNMENTS = [
  { value: "", label: "By clock" },
  { value: "start", label: "By start" },
];

/** The timeline shows one capture, so a link to the longest call of a name first finds the capture that has it. */
export function TimelinePage({ run }: PageProps) {
  const { params } = usePlace();
  const captures = [...new Set(run.profiles.map(({ capture }) => String(capture)))];
  const profiles = [...new Set(captures.flatMap((capture) => shownProfiles(run, { ...params, capture })))];
  const isOpen = params.at === "longest" && !params.capture && captures.length > 1 && profiles.length <= MOST_PROFILES;
  const asked = { text: params.find, exact: params.exact && "true", shapes: params.shapes, longest: "true" };
  const search = useAnswer<SearchResult>(
    runSource(run.id, ["timeline", "search"], {
      ...selectionOf(params),
      ...asked,
      profiles: profiles.join(","),
      align: "start",
    }),
    { enabled: isOpen },
  );
  const isAnswered = isOpen && !search.isPending;
  // A span's id begins with the index of its profile.
  const owner = run.profiles.find(({ index }) => index === parseInt(search.data?.span?.id ?? ""));
  useEffect(() => {
    if (isAnswered) setParams({ capture: String(owner?.capture ?? 0) });
  }, [isAnswered, owner]);
  return isOpen ? <Loading /> : <TimelineOfCapture run={run} />;
}

function TimelineOfCapture({ run }: PageProps) {
  const { params } = usePlace();
  const indices = shownProfiles(run, params);
  const timeline = runSource(run.id, ["timeline"], {
    profiles: indices.join(","),
    align: params.align,
    "step-marker": params["step-marker"],
  });
  const listing = useAnswer<{ profiles: TimelineProfile[] }>(withQuery(timeline, selectionOf(params)));
  if (!listing.data) return <Pending query={listing} />;
  const { profiles } = listing.data;
  if (!profiles.some(({ tracks, counters }) => tracks.length + counters.length > 0)) {
    return <Notice icon={ChartGantt} title="The selected ranks recorded no spans" />;
  }
  const ranks = new Set(run.profiles.map(({ rank }) => rank)).size;
  const captures = [...new Set(run.profiles.map(({ capture }) => capture))];
  const apart = !params.align && profiles.slice(1).some(({ aligned }) => aligned === "start");
  return (
    <Timeline key={JSON.stringify([timeline, selectionOf(params)])} timeline={timeline} profiles={profiles}>
      {profiles.length < ranks && (
        <span className="muted" title="Choose ranks at the top of the window">
          {profiles.length} of {ranks} ranks
        </span>
      )}
      {captures.length > 1 && (
        <select
          className="field"
          aria-label="Capture"
          value={profiles[0]?.capture}
          onChange={({ target }) => setSelection({ capture: target.value })}
        >
          {captures.map((capture) => (
            <option key={capture} value={capture}>
              Capture {capture}
            </option>
          ))}
        </select>
      )}
      {apart && <span className="muted">Ranks without a common clock are placed start to start</span>}
      {profiles.length > 1 && (
        <Segmented
          label="Align ranks"
          value={params.align ?? ""}
          choices={ALIGNMENTS}
          onChange={(align) => setSelection({ align })}
        />
      )}
    </Timeline>
  );
}
