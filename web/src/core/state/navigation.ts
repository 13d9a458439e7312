import { useMemo, useSyncExternalStore } from "react";
import { hashOf, parsePlace, withParams, type Params, type Place } from "./place";
import { placeOf, type Reference } from "./references";

// The address changes before its event comes. A component that rendered in between would see a page it is not part of.
let announced = globalThis.location?.hash ?? "";
globalThis.addEventListener?.("hashchange", () => (announced = window.location.hash));

function subscribe(listener: () => void) {
  window.addEventListener("hashchange", listener);
  return () => window.removeEventListener("hashchange", listener);
}

export function usePlace(): Place {
  const hash = useSyncExternalStore(subscribe, () => announced);
  return useMemo(() => parsePlace(hash), [hash]);
}

export function currentPlace(): Place {
  return parsePlace(window.location.hash);
}

export function go(place: Place, { replace = false } = {}) {
  const hash = hashOf(place);
  if (hash === window.location.hash) return;
  window.history[replace ? "replaceState" : "pushState"](null, "", hash);
  window.dispatchEvent(new HashChangeEvent("hashchange"));
}

export const follow = (reference: Reference) => go(placeOf(currentPlace(), reference));

/** Changes the current page's parameters. Only a change marked `undoable` is a stop for the Back button. */
export function setParams(params: Params, { undoable = false } = {}) {
  go(withParams(currentPlace(), params), { replace: !undoable });
}

/** Changes what every page obeys. The timeline's own position and the flame graph's focus no longer apply. */
export function setSelection(params: Params) {
  const stale = {
    window: undefined,
    span: undefined,
    hit: undefined,
    area: undefined,
    "area-tracks": undefined,
    focus: undefined,
    ...("range" in params && { "range-shift": undefined }),
  };
  setParams({ ...stale, ...params }, { undoable: true });
}
