import { keepPreviousData, queryOptions, useQuery } from "@tanstack/react-query";
import { below, request, type Query, type Source } from "./client";
import type { Run, View } from "./types";

export const RUNS: Source = { path: "runs" };

export function runSource(run: string, parts: string[] = [], query: Query = {}): Source {
  return { ...below(RUNS, run, ...parts), query };
}

export function answerOptions<Answer>(source: Source) {
  return queryOptions({ queryKey: [source], queryFn: ({ signal }) => request<Answer>(source, { signal }) });
}

/** The server's answer. With `keep`, the last answer stays on screen until the next one arrives. */
export function useAnswer<Answer>(source: Source, { keep = false, enabled = true } = {}) {
  return useQuery({ ...answerOptions<Answer>(source), enabled, placeholderData: keep ? keepPreviousData : undefined });
}

/** Other tabs open and remove runs too, so the list is asked for again: often, while someone watches a load. */
export function useRuns({ watch = false } = {}) {
  return useQuery({
    ...answerOptions<{ version: string; runs: Run[] }>(RUNS),
    staleTime: 1000,
    refetchInterval: ({ state }) =>
      state.error ? false : watch || state.data?.runs.some((run) => run.state === "loading") ? 400 : 10_000,
  });
}

export function useViews(): View[] {
  return useAnswer<{ views: View[] }>({ path: "views" }).data?.views ?? [];
}
