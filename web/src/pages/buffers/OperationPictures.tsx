import { ChevronLeft, ChevronRight } from "lucide-react";
import { useRef, useState } from "react";
import { useRecords } from "../../core/api/records";
import { formatNumber } from "../../core/format/units";
import { heatColor, HeatScale, Picture, useTip, type PictureProps } from "../../widgets/pictures/Picture";
import { setParams, usePlace } from "../../core/state/navigation";
import { IconButton, Segmented } from "../../widgets/ui/controls";
import { useShortcuts, useSize } from "../../widgets/ui/hooks";
import { addressScale, blockColor, blockTip, hex, type Block } from "./blocks";

interface Position {
  id: number;
  previous: number | null;
  next: number | null;
  space: string | null;
  first_address: number | null;
  end_address: number | null;
}

interface Core {
  x: number;
  y: number;
  bytes: number;
  circular_buffer_bytes: number;
  blocks: number[];
}

/** The tensor under the pointer, or else the chosen one, which every picture marks. */
interface Hover {
  tensor: number | null;
  set: (tensor: number | null) => void;
}

const LANES: [string, (block: Block) => boolean | undefined][] = [
  ["Before", (block) => block.before],
  ["At the peak", (block) => block.at_peak && block.role !== "view"],
  ["After", (block) => block.after],
];
const [LABEL, LANE] = [78, 32];

const chooseTensor = (tensor: number | null) => setParams({ "opt.tensor": tensor?.toString() }, { undoable: true });

function AddressPlot(props: { title: string; blocks: Block[]; position?: Position; packed: boolean; hover: Hover }) {
  const { title, blocks, position, packed, hover } = props;
  const box = useRef<HTMLDivElement>(null);
  const width = Math.max(useSize(box).width - LABEL, 1);
  const { tipFor, tip } = useTip();
  const scale = addressScale(blocks, position?.first_address ?? 0, position?.end_address ?? 0, packed);
  const x = (address: number) => LABEL + scale.at(address) * width;
  return (
    <div ref={box}>
      <svg width="100%" height={LANES.length * LANE + 16} role="img" aria-label={`${title} by address`}>
        {LANES.map(([label, holds], lane) => (
          <g key={label} transform={`translate(0 ${lane * LANE})`}>
            <text y={18}>{label}</text>
            <rect x={LABEL} width={width} height={LANE - 5} fill="var(--sunken)" />
            {blocks
              .filter((block) => block.address !== null && holds(block))
              .map((block) => (
                <rect
                  key={block.block}
                  role="button"
                  data-tensor={block.tensor}
                  className={hover.tensor === null ? "" : block.tensor === hover.tensor ? "chosen" : "dimmed"}
                  x={x(block.address!)}
                  width={Math.max(x(block.address! + block.bytes) - x(block.address!), 1.5)}
                  height={LANE - 5}
                  fill={blockColor(block)}
                  fillOpacity={block.role === "circular buffer" ? 0.6 : 1}
                  stroke={block.stale ? "var(--danger)" : "var(--surface)"}
                  strokeWidth={block.stale ? 2 : 0.5}
                  {...tipFor(blockTip(block))}
                  onPointerEnter={() => hover.set(block.tensor)}
                  onPointerLeave={() => hover.set(null)}
                  onClick={() => chooseTensor(block.tensor)}
                />
              ))}
          </g>
        ))}
        <text x={LABEL} y={LANES.length * LANE + 10}>
          {title} from {hex(scale.first)}
        </text>
        <text x={LABEL + width} y={LANES.length * LANE + 10} textAnchor="end">
          {hex(scale.end)}
        </text>
      </svg>
      {tip}
    </div>
  );
}

function CoreGrid({
  cores,
  blocks,
  capacity,
  hover,
}: {
  cores: Core[];
  blocks: Block[];
  capacity: number;
  hover: Hover;
}) {
  const { tipFor, tip } = useTip();
  const tensor = usePlace().params["opt.tensor"];
  const marked = blocks.filter((block) => block.tensor !== null && block.tensor === hover.tensor);
  const most = (tensor ? 0 : capacity) || Math.max(1, ...cores.map((core) => core.bytes));
  const side = (key: "x" | "y") => (Math.max(0, ...cores.map((core) => core[key])) + 1) * 30;
  const tools = (
    <>
      {tensor && (
        <button className="button" onClick={() => chooseTensor(null)}>
          Show all buffers
        </button>
      )}
      <HeatScale low="0" high={formatNumber(most, "bytes")} />
    </>
  );
  return (
    <Picture title={tensor ? `Cores that hold tensor ${tensor}` : "Cores at the peak"} tools={tools}>
      <svg width={side("x")} height={side("y")} role="img" aria-label="Core grid">
        {cores.map((core) => (
          <rect
            key={`${core.x},${core.y}`}
            className={
              !marked.length ? "" : marked.some(({ block }) => core.blocks.includes(block)) ? "chosen" : "dimmed"
            }
            x={core.x * 30 + 1}
            y={core.y * 30 + 1}
            width={27}
            height={27}
            rx={3}
            fill={core.bytes ? heatColor(core.bytes / most) : "var(--sunken)"}
            {...tipFor([
              ["Core", `(${core.x},${core.y})`],
              ["Load", formatNumber(core.bytes, "bytes")],
              ["Circular buffers", formatNumber(core.circular_buffer_bytes, "bytes")],
            ])}
          />
        ))}
      </svg>
      {tip}
    </Picture>
  );
}

export function OperationPictures({ source }: PictureProps) {
  const position = useRecords<Position>(source, "operation_place")?.[0];
  const blocks = useRecords<Block>(source, "operation_buffers") ?? [];
  const cores = useRecords<Core>(source, "operation_cores") ?? [];
  const ends = useRecords<Block & { side: string }>(source, "operation_tensors") ?? [];
  const { params } = usePlace();
  const packed = params.zoom === "used";
  const [hovered, set] = useState<number | null>(null);
  const tensor = hovered ?? (params["opt.tensor"] ? Number(params["opt.tensor"]) : null);
  const hover = { tensor, set };
  const step = (id: number | null | undefined) => id != null && setParams({ "opt.id": `${id}` });
  useShortcuts({ ArrowLeft: () => step(position?.previous), ArrowRight: () => step(position?.next) });
  const onCores = (block: Block) => block.space.startsWith(position?.space ?? "L1");
  const elsewhere = [...new Set(blocks.filter((block) => !onCores(block)).map((block) => block.space))];
  const zooms = [
    { value: "", label: "To scale" },
    { value: "used", label: "Used parts" },
  ];
  const tools = (
    <>
      <Segmented label="Zoom" value={packed ? "used" : ""} choices={zooms} onChange={(zoom) => setParams({ zoom })} />
      <IconButton icon={ChevronLeft} label="Previous operation" onClick={() => step(position?.previous)} />
      <IconButton icon={ChevronRight} label="Next operation" onClick={() => step(position?.next)} />
    </>
  );
  return (
    <>
      <Picture title={`Addresses in operation ${position?.id ?? ""}`} tools={tools}>
        <AddressPlot title={position?.space ?? "L1"} blocks={blocks.filter(onCores)} {...{ position, packed, hover }} />
        {elsewhere.map((space) => (
          <AddressPlot
            key={space}
            title={space}
            blocks={blocks.filter((one) => one.space === space)}
            packed
            hover={hover}
          />
        ))}
        <p className="muted">
          Orange is a circular buffer, purple an intermediate, and a red edge marks a stale tensor. Arrow keys step.
        </p>
      </Picture>
      <div className="picture-pair">
        <CoreGrid
          capacity={(position?.end_address ?? 0) - (position?.first_address ?? 0)}
          {...{ cores, blocks, hover }}
        />
        <Picture title="Inputs and outputs">
          <div className="tensor-list">
            {ends.map((end, index) => (
              <button
                key={index}
                className="button"
                aria-current={end.tensor === tensor}
                onPointerEnter={() => set(end.tensor)}
                onPointerLeave={() => set(null)}
                onClick={() => chooseTensor(end.tensor)}
              >
                {end.side} {end.tensor}: {end.shape} {end.dtype} in {end.space ?? "host"}
              </button>
            ))}
          </div>
        </Picture>
      </div>
    </>
  );
}
