import type { Params } from "../../core/state/place";

/** Timesteps, transfers and cores belong to one timeline. */
export const toTimeline = (timeline: string): Params => ({
  "opt.timeline": timeline,
  "opt.timestep": undefined,
  "opt.transfer": undefined,
  "opt.core": undefined,
});
