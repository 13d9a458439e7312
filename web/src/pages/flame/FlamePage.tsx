import { ChartGantt, Flame } from "lucide-react";
import { useMemo } from "react";
import { runSource, useAnswer } from "../../core/api/queries";
import type { FlameNode } from "../../core/api/types";
import { formatNumber } from "../../core/format/units";
import type { PageProps } from "../shell/pages";
import { setParams, usePlace } from "../../core/state/navigation";
import { selectionOf } from "../../core/state/place";
import { linkTo } from "../../core/state/references";
import { SearchField, Segmented } from "../../widgets/ui/controls";
import { useShortcuts } from "../../widgets/ui/hooks";
import { Notice, Pending, Unavailable } from "../../widgets/ui/notices";
import "./flame.css";
import { FlameCanvas, nodeFigures } from "./FlameCanvas";
import { layOutFlame, matchingShare, type FlameBox } from "./layout";

const TIMES = [
  { value: "host", label: "Host time" },
  { value: "device", label: "Device time" },
];
const DIRECTIONS = [
  { value: "top-down", label: "Top-down" },
  { value: "bottom-up", label: "Bottom-up" },
];

const focusOn = (node?: FlameNode) =>
  setParams({ focus: node?.depth ? String(node.id) : undefined }, { undoable: true });

function FocusBar({ boxes }: { boxes: FlameBox[] }) {
  const place = usePlace();
  const { node } = boxes.find(({ outer }) => !outer)!;
  return (
    <footer className="flame-focus row" aria-label="Focus">
      <strong className="clipped" title={node.name}>
        {node.short_name}
      </strong>
      {nodeFigures(node, boxes[0]!.node.total_ns).map(
        ([label, value]) =>
          value && (
            <span key={label} className="figure">
              <span className="muted">{label}</span> {value}
            </span>
          ),
      )}
      <span className="spacer" />
      {node.depth ? (
        <>
          <a className="button" href={linkTo(place, { to: "span", name: node.name })}>
            <ChartGantt /> Show on the timeline
          </a>
          <button className="button" onClick={() => focusOn()}>
            Show all
          </button>
        </>
      ) : (
        <span className="muted">Click a box to focus on it</span>
      )}
    </footer>
  );
}

export function FlamePage({ run }: PageProps) {
  const { params } = usePlace();
  const { time = "host", direction = "top-down", focus, find = "" } = params;
  const recorded = time === "host" || run.device_work.available;
  const source = runSource(run.id, ["flame"], { ...selectionOf(params), time, direction, focus });
  const flame = useAnswer<{ nodes: FlameNode[]; cut: boolean }>(source, { keep: true, enabled: recorded });
  const boxes = useMemo(() => layOutFlame(flame.data?.nodes ?? [], focus), [flame.data, focus]);
  useShortcuts({ Escape: () => focusOn() });
  return (
    <div className="flame">
      <div className="toolbar">
        <Segmented
          label="Time"
          value={time}
          choices={TIMES}
          onChange={(next) => setParams({ time: next, focus: undefined })}
        />
        <Segmented
          label="Direction"
          value={direction}
          choices={DIRECTIONS}
          onChange={(next) => setParams({ direction: next, focus: undefined })}
        />
        <SearchField
          aria-label="Highlight"
          placeholder="Highlight names"
          value={find}
          onCommit={(text) => setParams({ find: text })}
        />
        {flame.data?.cut && (
          <span className="muted">The deepest callers are left out. Click a box to see further.</span>
        )}
        {find && (
          <span className="muted figure">
            {formatNumber(100 * matchingShare(boxes, find), "percent")} of the time shown
          </span>
        )}
      </div>
      {!recorded ? (
        <Unavailable title="Device time" availability={run.device_work} />
      ) : !flame.data ? (
        <Pending query={flame} />
      ) : boxes.length === 0 ? (
        <Notice icon={Flame} title={`No ${time} time in this selection`} />
      ) : (
        <div className={flame.isPlaceholderData ? "flame stale" : "flame"}>
          <FlameCanvas boxes={boxes} find={find} onFocus={focusOn} />
          <FocusBar boxes={boxes} />
        </div>
      )}
    </div>
  );
}
