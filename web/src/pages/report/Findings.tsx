import { ChartGantt, FileCode, Lightbulb, SlidersHorizontal, Table2 } from "lucide-react";
import type { Finding, RunContents } from "../../core/api/types";
import { counted, exactText, formatCell, formatDuration, splitUnit } from "../../core/format/units";
import { usePlace } from "../../core/state/navigation";
import { linkTo, referencesOfFinding } from "../../core/state/references";
import { Prose } from "../../widgets/ui/Prose";

function Links({ finding, run }: { finding: Finding; run: RunContents }) {
  const place = usePlace();
  const { evidence, timeline, source, whatIf } = referencesOfFinding(finding);
  const links = [
    { label: "Evidence", Icon: Table2, reference: finding.rows && run.views[finding.rows.view]?.available && evidence },
    { label: "On the timeline", Icon: ChartGantt, reference: run.timeline.available && timeline },
    { label: "Its function", Icon: FileCode, reference: run.views.sources?.available && source },
    { label: "What if it were fixed", Icon: SlidersHorizontal, reference: whatIf },
  ];
  return (
    <p className="finding-links">
      {links.map(
        ({ label, Icon, reference }) =>
          reference && (
            <a key={label} className="row" href={linkTo(place, reference)}>
              <Icon /> {label}
            </a>
          ),
      )}
    </p>
  );
}

function FindingItem({ finding, run }: { finding: Finding; run: RunContents }) {
  const saving = finding.saving_ns ?? finding.at_most_ns;
  return (
    <li data-rule={finding.rule}>
      <Lightbulb />
      <div>
        <h3>
          <Prose text={finding.title} /> {finding.rank !== null && <span className="chip">Rank {finding.rank}</span>}
        </h3>
        <p className="muted">
          <Prose text={finding.advice} />
        </p>
        <p className="evidence">
          {Object.entries(finding.evidence).map(([name, value]) => {
            const { label, unit } = splitUnit(name);
            if (value === null || value === "") return null;
            return (
              <span key={name} className="clipped" title={exactText(value)}>
                <span className="muted">{label}</span> {formatCell(value, unit)}
              </span>
            );
          })}
        </p>
        <Links finding={finding} run={run} />
      </div>
      {saving !== undefined && (
        <p className="saving" title="For each step; for the whole run if it has no steps">
          <strong className="figure">{formatDuration(saving)}</strong>
          {finding.saving_is_bound ? "saved at most" : "predicted saving"}
        </p>
      )}
    </li>
  );
}

const FINDINGS_SHOWN = 4;

export function Findings({ findings, run }: { findings: Finding[]; run: RunContents }) {
  if (findings.length === 0) return null;
  const shown = findings.filter((finding) => !finding.minor).slice(0, FINDINGS_SHOWN);
  const rest = findings.filter((finding) => !shown.includes(finding));
  const list = (some: Finding[]) => (
    <ul>
      {some.map((finding, index) => (
        <FindingItem key={index} finding={finding} run={run} />
      ))}
    </ul>
  );
  return (
    <section className="card findings" aria-label="Findings">
      {list(shown)}
      {rest.length > 0 && (
        <details>
          <summary>
            {counted(rest.length, rest.every((finding) => finding.minor) ? "minor finding" : "more finding")}
          </summary>
          {list(rest)}
        </details>
      )}
    </section>
  );
}
