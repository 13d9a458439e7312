import { useMemo, useState } from "react";
import { useRecords } from "../../core/api/records";
import type { Cell } from "../../core/api/types";
import { counted, formatCell, formatNumber } from "../../core/format/units";
import { HeatScale, Picture, type PictureProps } from "../../widgets/pictures/Picture";
import { setParams, usePlace } from "../../core/state/navigation";
import { Properties, useDraft } from "../../widgets/ui/controls";
import "./graph.css";
import { GraphCanvas } from "./GraphCanvas";
import { layOut } from "./layout";
import {
  diagramOf,
  isScope,
  neighbourhood,
  nodesMatching,
  scopeKeysOf,
  scopesOf,
  type Box,
  type GraphEdge,
  type GraphNode,
} from "./model";

interface Tensor {
  name: string;
  dtype: string | null;
  shape: Cell;
  scale: Cell;
  zero_point: Cell;
  axis: number | null;
}

const MOST_SCALES = 4096;

function ScaleList({ scales, tensor }: { scales: Cell[]; tensor: Tensor }) {
  const [open, setOpen] = useState(false);
  const zeros = Array.isArray(tensor.zero_point) ? tensor.zero_point : [];
  const line = (scale: Cell, index: number) =>
    `${index}: ${formatCell(scale, "number")}${zeros.length ? `, zero point ${formatCell(zeros[index] ?? null, "count")}` : ""}`;
  return (
    <details className="muted" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        {counted(scales.length, "scale")}
        {tensor.axis !== null && ` along axis ${tensor.axis}`}
      </summary>
      {open && (
        <pre className="scales">
          {scales.slice(0, MOST_SCALES).map(line).join("\n")}
          {scales.length > MOST_SCALES && "\nThe workbook of scales has the rest."}
        </pre>
      )}
    </details>
  );
}

function TensorLines({ indices, tensors }: { indices: number[]; tensors: Tensor[] }) {
  return indices.map((index, place) => {
    const tensor = tensors[index];
    if (!tensor) return null;
    const { name, dtype, shape, scale, zero_point } = tensor;
    return (
      <div key={`${place} ${index}`}>
        {name}{" "}
        <span className="muted">
          {dtype} {shape !== null && JSON.stringify(shape)}
          {scale !== null &&
            !Array.isArray(scale) &&
            `, scale ${formatCell(scale, "number")}, zero point ${formatCell(zero_point, "count")}`}
        </span>
        {Array.isArray(scale) && <ScaleList scales={scale} tensor={tensor} />}
      </div>
    );
  });
}

function BoxDetails({ box, source }: PictureProps & { box: Box }) {
  const tensors = useRecords<Tensor>(source, "tensors") ?? [];
  const node = box.members[0]!;
  const share = box.share === null ? null : formatNumber(box.share, "percent");
  if (isScope(box))
    return (
      <Properties
        items={[
          ["Scope", box.key],
          ["Holds", box.subtitle],
          ["Share", share],
        ]}
      />
    );
  return (
    <Properties
      items={[
        ["Name", node.name],
        ["Type", node.op],
        ["Runs on", node.role === "cpu" ? "The CPU, not delegated" : null],
        ["Share", share],
        ["Work", node.work_cycles === null ? null : formatNumber(node.work_cycles, "cycles")],
        ["Time", node.time_ns == null ? null : formatNumber(node.time_ns, "ns")],
        ["Inputs", <TensorLines key="in" indices={node.input_tensors} tensors={tensors} />],
        ["Outputs", <TensorLines key="out" indices={node.output_tensors} tensors={tensors} />],
        ["Attributes", node.attributes],
      ]}
    />
  );
}

export function GraphPicture({ source }: PictureProps) {
  // `show` is a node that a search or a row asked for, which must be drawn whatever else is hidden.
  const { node: key, show, depth, opened, near, find = "", frees } = usePlace().params;
  const nodes = useRecords<GraphNode>(source, "nodes");
  const edges = useRecords<GraphEdge>(source, "edges");
  const [fits, setFits] = useState(0);
  const [draft, setDraft] = useDraft(find);
  const { diagram, points } = useMemo(() => {
    const kept = near && edges ? neighbourhood(edges, Number(near), 2) : undefined;
    const shown = (edges ? (nodes ?? []) : []).filter(
      ({ node, role }) => (kept?.has(node) ?? true) && (frees || !role.startsWith("free") || `${node}` === show),
    );
    const asked = shown.find(({ node }) => `${node}` === show);
    const diagram = diagramOf(
      shown.sort((a, b) => a.node - b.node),
      edges ?? [],
      depth && !kept ? Number(depth) : Infinity,
      [...(opened?.split("\n") ?? []), ...(asked ? scopeKeysOf(asked) : [])],
    );
    return { diagram, points: layOut(diagram.boxes.length, diagram.arrows) };
  }, [nodes, edges, depth, opened, near, frees, show]);
  const deepest = useMemo(() => nodes?.reduce((most, node) => Math.max(most, scopesOf(node).length), 0) ?? 0, [nodes]);

  const chosen = diagram.boxes.findIndex((box) => box.key === key);
  const box = diagram.boxes[chosen];
  const found = useMemo(() => (find ? nodesMatching(nodes ?? [], find).length : 0), [nodes, find]);
  function findNext() {
    const matches = nodesMatching(nodes ?? [], draft);
    const next = matches[(matches.findIndex(({ node }) => `${node}` === key) + 1) % matches.length]?.node.toString();
    setParams({ find: draft, ...(next && { node: next, show: next, near: undefined }) });
  }
  const expand = (scope: Box) =>
    setParams({ opened: [opened, scope.key].filter(Boolean).join("\n"), node: undefined }, { undoable: true });
  const tools = (
    <>
      {nodes?.some(({ share }) => share !== null) && <HeatScale low="cheap" high="costly" />}
      {nodes?.some(({ role, share }) => role === "cpu" && share !== null) && (
        <span className="muted">A brown edge marks the CPU</span>
      )}
      <input
        className="field"
        role="searchbox"
        placeholder="Find, then Enter"
        aria-label="Find an operator"
        value={draft}
        onChange={({ target }) => setDraft(target.value)}
        onKeyDown={({ key }) => key === "Enter" && findNext()}
      />
      {find && <span className="muted figure">{found} found</span>}
      {deepest > 0 && (
        <select
          className="field"
          aria-label="Collapse"
          value={depth ?? ""}
          onChange={({ target }) => setParams({ depth: target.value, opened: undefined, show: undefined })}
        >
          <option value="">Every operator</option>
          {Array.from({ length: deepest }, (_, index) => (
            <option key={index} value={index + 1}>
              Scopes {index + 1} deep
            </option>
          ))}
        </select>
      )}
      {nodes?.some(({ role }) => role.startsWith("free")) && (
        <button className="button" onClick={() => setParams({ frees: frees ? undefined : "shown" })}>
          {frees ? "Hide" : "Show"} deallocations
        </button>
      )}
      <button className="button" onClick={() => (near ? setParams({ near: undefined }) : setFits(fits + 1))}>
        Whole graph
      </button>
    </>
  );
  return (
    <Picture title="Graph" tools={tools}>
      <div className="graph">
        <GraphCanvas
          {...{ diagram, points, chosen, fits }}
          onChoose={(next) => setParams({ node: next?.key })}
          onOpen={expand}
        />
        <aside aria-label="Details">
          {box ? (
            <>
              <BoxDetails box={box} source={source} />
              <button
                className="button"
                onClick={() => (isScope(box) ? expand(box) : setParams({ near: box.key }, { undoable: true }))}
              >
                {isScope(box) ? "Expand" : "Show its neighbourhood"}
              </button>
            </>
          ) : (
            <p className="muted">Drag to pan, turn the wheel to zoom, and click a box for its details.</p>
          )}
        </aside>
      </div>
    </Picture>
  );
}
