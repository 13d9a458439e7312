import type { ComponentType } from "react";
import type { PictureProps } from "../../widgets/pictures/Picture";
import { deferred } from "../../widgets/ui/deferred";

interface Extras {
  /** Drawn above the charts. */
  pictures?: ComponentType<PictureProps>;
  /** Options that the pictures set, so that they need no control. */
  steers?: string[];
  /** The tables stand beside the charts. */
  sideBySide?: boolean;
}

/** What some views add to the page that every view gets. */
export const EXTRAS: Record<string, Extras> = {
  buffers: { pictures: deferred(async () => (await import("../buffers/BuffersPicture")).BuffersPicture) },
  operation: {
    pictures: deferred(async () => (await import("../buffers/OperationPictures")).OperationPictures),
    steers: ["tensor"],
  },
  noc: {
    pictures: deferred(async () => (await import("../fabric/NocPictures")).NocPictures),
    steers: ["timestep", "transfer", "core"],
  },
  topology: { pictures: deferred(async () => (await import("../fabric/TopologyPicture")).TopologyPicture) },
  graph: { pictures: deferred(async () => (await import("../graph/GraphPicture")).GraphPicture) },
  compare: { pictures: deferred(async () => (await import("../compare/ComparePictures")).ComparePictures) },
  cluster: { pictures: deferred(async () => (await import("../cluster/ClusterPictures")).ClusterPictures) },
  memory: { pictures: deferred(async () => (await import("../memory/MemoryPictures")).MemoryPictures) },
  hang: { pictures: deferred(async () => (await import("../hang/HangPicture")).HangPicture) },
  whatif: { pictures: deferred(async () => (await import("../whatif/Sliders")).Sliders), steers: ["speed-up"] },
  "critical-path": {
    pictures: deferred(async () => (await import("../whatif/Sliders")).TimelineLink),
    steers: ["stretches"],
  },
  numerics: { sideBySide: true },
};
