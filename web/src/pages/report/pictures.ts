import type { ComponentType } from "react";
import type { Cell } from "../../core/api/types";
import type { Params } from "../../core/state/place";
import { toTimeline } from "../fabric/timelines";
import type { PictureProps } from "../../widgets/pictures/Picture";
import { deferred } from "../../widgets/ui/deferred";

interface Extras {
  /** Drawn above the charts. */
  pictures?: ComponentType<PictureProps>;
  /** Options that the pictures set, so that they need no control. */
  steers?: string[];
  /** For each table whose rows are in the pictures, the parameters that show a row there. */
  rows?: Record<string, (row: Record<string, Cell>) => Params>;
  /** The tables stand beside the charts. */
  sideBySide?: boolean;
}

const toTimestep = (row: Record<string, Cell>) => ({ "opt.timestep": String(row.timestep) });

/** What some views add to the page that every view gets. */
export const EXTRAS: Record<string, Extras> = {
  buffers: { pictures: deferred(async () => (await import("../buffers/BuffersPicture")).BuffersPicture) },
  operation: {
    pictures: deferred(async () => (await import("../buffers/OperationPictures")).OperationPictures),
    steers: ["tensor"],
  },
  noc: {
    pictures: deferred(async () => (await import("../fabric/NocPictures")).NocPictures),
    steers: ["timeline", "timestep", "transfer", "core"],
    rows: {
      noc_links: toTimestep,
      noc_steps: toTimestep,
      noc_transfers: (row) => ({ "opt.transfer": String(row.id), "opt.core": undefined }),
      noc_timelines: (row) => toTimeline(String(row.timeline)),
    },
  },
  topology: { pictures: deferred(async () => (await import("../fabric/TopologyPicture")).TopologyPicture) },
  graph: {
    pictures: deferred(async () => (await import("../graph/GraphPicture")).GraphPicture),
    rows: { nodes: (row) => ({ node: String(row.node), show: String(row.node), near: undefined }) },
  },
  compare: { pictures: deferred(async () => (await import("../compare/ComparePictures")).ComparePictures) },
  cluster: { pictures: deferred(async () => (await import("../cluster/ClusterPictures")).ClusterPictures) },
  memory: { pictures: deferred(async () => (await import("../memory/MemoryPictures")).MemoryPictures) },
  hang: { pictures: deferred(async () => (await import("../hang/HangPicture")).HangPicture) },
  whatif: { pictures: deferred(async () => (await import("../whatif/Changes")).Changes), steers: ["speed-up", "fix"] },
  "critical-path": {
    pictures: deferred(async () => (await import("../whatif/Changes")).TimelineLink),
  },
  numerics: { sideBySide: true },
};
