import { TriangleAlert } from "lucide-react";
import type { Report, Warning } from "../../core/api/types";
import { counted, grouped } from "../../core/format/units";
import { Prose } from "../../widgets/ui/Prose";

/** A fact is a phrase. Its first clause is the headline, and what follows is set smaller. */
export function splitFact(text: string): [lead: string, rest: string] {
  const [, lead = text, rest = ""] =
    /^((?:[^([`]|`[^`]*`|\([^()]*\)|\[[^\]]*\]){1,52}?)(?<!\(\d+\))[:;,.] (.+)$/.exec(text) ?? [];
  return [lead, rest];
}

export function Facts({ facts }: { facts: Report["facts"] }) {
  if (facts.length === 0) return null;
  return (
    <dl className="card facts">
      {facts.map(({ label, text }, index) => {
        const [lead, rest] = splitFact(text);
        return (
          <div key={index}>
            <dt>{label}</dt>
            <dd className={lead.length > 52 ? "long" : ""}>
              <Prose text={lead} />
            </dd>
            {rest && (
              <dd className="rest">
                <Prose text={rest} />
              </dd>
            )}
          </div>
        );
      })}
    </dl>
  );
}

export function Warnings({ warnings }: { warnings: Warning[] }) {
  if (warnings.length === 0) return null;
  return (
    <details className="warnings">
      <summary className="row">
        <TriangleAlert />
        <strong className="figure">{counted(warnings.length, "warning")}</strong>
        <span className="clipped">
          <Prose text={warnings[0]!.message} />
        </span>
      </summary>
      <ul>
        {warnings.map(({ code, file, count, message }, index) => (
          <li key={index}>
            <Prose text={message} />
            <div className="muted">
              {[code, file, count > 1 && `${grouped(count)} times`].filter(Boolean).join(" · ")}
            </div>
          </li>
        ))}
      </ul>
    </details>
  );
}
