import type { ComponentType } from "react";
import { BuffersPicture } from "../buffers/BuffersPicture";
import { OperationPictures } from "../buffers/OperationPictures";
import { ClusterPictures } from "../cluster/ClusterPictures";
import { ComparePictures } from "../compare/ComparePictures";
import { NocPictures } from "../fabric/NocPictures";
import { TopologyPicture } from "../fabric/TopologyPicture";
import { GraphPicture } from "../graph/GraphPicture";
import type { PictureProps } from "../pictures/Picture";

import { Sliders, TimelineLink } from "../whatif/Sliders";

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
  buffers: { pictures: BuffersPicture },
  operation: { pictures: OperationPictures, steers: ["tensor"] },
  noc: { pictures: NocPictures, steers: ["timestep", "transfer", "core"] },
  topology: { pictures: TopologyPicture },
  graph: { pictures: GraphPicture },
  compare: { pictures: ComparePictures },
  cluster: { pictures: ClusterPictures },
  whatif: { pictures: Sliders, steers: ["speed-up"] },
  "critical-path": { pictures: TimelineLink, steers: ["stretches"] },
  numerics: { sideBySide: true },
};
