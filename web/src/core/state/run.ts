import { createContext } from "react";
import type { RunContents, View } from "../api/types";

/** The run on screen, so that links lead only to pages that it has. */
export const ShownRun = createContext<{ run?: RunContents; views: View[] }>({ views: [] });
