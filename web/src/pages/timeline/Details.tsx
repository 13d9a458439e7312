import { Table2 } from "lucide-react";
import { useState, type PointerEvent, type ReactNode } from "react";
import type { Span, SpanDetails, SpanLink } from "../../core/api/types";
import { spanColor } from "../../core/format/colors";
import { formatDuration, formatInstant, formatNumber, grouped } from "../../core/format/units";
import { usePlace } from "../../core/state/navigation";
import { useInk } from "../../core/state/theme";
import { clamp } from "../../widgets/ui/canvas";
import { CopyButton, Properties, Swatch } from "../../widgets/ui/controls";
import { followDrag } from "../../widgets/ui/hooks";
import { linkTo } from "../../core/state/references";

/** The panel under the lanes. Its top edge drags. */
export function Drawer({ label, children }: { label: string; children: ReactNode }) {
  const [height, setHeight] = useState(Math.min(270, window.innerHeight * 0.35));
  function resize(press: PointerEvent) {
    press.preventDefault();
    followDrag(({ clientY }) => setHeight(clamp(height + press.clientY - clientY, 46, window.innerHeight - 220)));
  }
  return (
    <section className="drawer" aria-label={label} style={{ height }}>
      <div className="drawer-grip" onPointerDown={resize} />
      {children}
    </section>
  );
}

function SpanSwatch({ span }: { span: Span }) {
  return <Swatch color={spanColor(span.short_name, span.kind, useInk().theme)} />;
}

type OnSpan = (span: Span) => void;

function SpanList({ title, spans, onSpan }: { title: string; spans: Span[]; onSpan: OnSpan }) {
  if (spans.length === 0) return null;
  return (
    <section aria-label={title}>
      <h3 className="caption">{title}</h3>
      {spans.map((span, index) => (
        <button key={index} className="menu-item" title={span.name.slice(0, 600)} onClick={() => onSpan(span)}>
          <SpanSwatch span={span} />
          <span className="clipped spacer">{span.short_name}</span>
          <span className="muted figure">{formatDuration(span.duration)}</span>
        </button>
      ))}
    </section>
  );
}

// What the span at the other end is called: when the link ends here, and when it starts here.
const RELATIONS: Record<SpanLink["kind"], [string, string]> = {
  launch: ["Launched by", "Launches"],
  backward: ["Forward operator", "Backward operator"],
  flow: ["Flows from", "Flows to"],
};

/** From device work to the code that asked for it. */
function Origin({ span, onSpan }: { span: SpanDetails; onSpan: OnSpan }) {
  if (span.origin.length === 0 && !span.no_launch) return null;
  return (
    <section aria-label="Launched by">
      <h3 className="caption">Launched by</h3>
      {span.no_launch && <p className="muted">{span.no_launch}</p>}
      {span.origin.map((outer) => (
        <button key={outer.id} className="menu-item" title={outer.input_shapes ?? ""} onClick={() => onSpan(outer)}>
          <SpanSwatch span={outer} />
          <span className="clipped spacer">
            {outer.short_name} <span className="muted">{outer.input_shapes}</span>
          </span>
          <span className="muted figure">{formatDuration(outer.duration)}</span>
        </button>
      ))}
    </section>
  );
}

function Relatives({ span, onSpan }: { span: SpanDetails; onSpan: OnSpan }) {
  return (
    <div>
      <Origin span={span} onSpan={onSpan} />
      {Object.entries(RELATIONS).flatMap(([kind, [inward, outward]]) => {
        const links = span.links.filter((link) => link.kind === kind && link.from.id !== span.origin[0]?.id);
        return [
          <SpanList
            key={inward}
            title={inward}
            onSpan={onSpan}
            spans={links.filter(({ to }) => to.id === span.id).map(({ from }) => from)}
          />,
          <SpanList
            key={outward}
            title={outward}
            onSpan={onSpan}
            spans={links.filter(({ to }) => to.id !== span.id).map(({ to }) => to)}
          />,
        ];
      })}
      {span.total_links > span.links.length && (
        <p className="muted">And {grouped(span.total_links - span.links.length)} more links.</p>
      )}
      <SpanList title="Inside" spans={[...span.ancestors].reverse()} onSpan={onSpan} />
    </div>
  );
}

function figuresOf(span: SpanDetails): [string, ReactNode][] {
  const code = (text: string | null) => text && <code>{text}</code>;
  return [
    ["Function", code(span.source)],
    ["Operator", span.operator_type],
    ["Module", span.module],
    ["Start", formatInstant(span.start)],
    ["Duration", formatDuration(span.duration)],
    ["Self time", span.self_time === span.duration ? null : formatDuration(span.self_time)],
    ["Device time", span.device_time ? formatDuration(span.device_time) : null],
    ["Rank", span.rank],
    ["Step", span.step],
    ["Category", span.category],
    ["Input shapes", code(span.input_shapes)],
    ["Input types", code(span.input_types)],
    ["Bytes", span.bytes === null ? null : formatNumber(span.bytes, "bytes")],
    ["Full name", span.name === span.short_name ? null : code(span.name)],
  ];
}

export function SpanPanel({ span, onSpan, actions }: { span: SpanDetails; onSpan: OnSpan; actions: ReactNode }) {
  const place = usePlace();
  // A view's other tables are a tab away from its first.
  const mainRows = span.rows.filter((row) => row === span.rows.find(({ view }) => view === row.view));
  const given = Object.entries(span.arguments ?? {});
  return (
    <>
      <header className="toolbar">
        <SpanSwatch span={span} />
        <h2 className="clipped">{span.short_name}</h2>
        <CopyButton label="Copy the name" text={() => span.name} />
        <span className="chip" style={{ flex: "none" }}>
          {span.kind}
        </span>
        <span className="spacer" />
        {mainRows.map(({ view, table, title, column }) => (
          <a
            key={table}
            className="button"
            title="Show its row"
            href={linkTo(place, { to: "rows", view, table, values: { [column]: span.name } })}
          >
            <Table2 /> {title}
          </a>
        ))}
        {actions}
      </header>
      <div key={span.id} className="span-details">
        <section>
          <h3 className="caption">Details</h3>
          <Properties items={figuresOf(span)} />
        </section>
        <section>
          <h3 className="caption">Arguments</h3>
          <Properties
            items={given.map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)])}
          />
          {given.length === 0 && <p className="muted">None recorded.</p>}
        </section>
        <Relatives span={span} onSpan={onSpan} />
      </div>
    </>
  );
}
