import { ChartGantt } from "lucide-react";
import { withQuery } from "../../core/api/client";
import { runSource, useAnswer } from "../../core/api/queries";
import type { TimelineProfile } from "../../core/api/types";
import type { PageProps } from "../shell/pages";
import { setSelection, usePlace } from "../../core/state/navigation";
import { selectionOf } from "../../core/state/place";
import { Segmented } from "../../widgets/ui/controls";
import { Notice, Pending } from "../../widgets/ui/notices";
import { shownProfiles } from "./lanes";
import { Timeline } from "./Timeline";
import "./timeline.css";

const ALIGNMENTS = [
  { value: "", label: "By clock" },
  { value: "start", label: "By start" },
];

export function TimelinePage({ run }: PageProps) {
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
