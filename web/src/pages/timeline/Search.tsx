import { ChevronDown, ChevronUp } from "lucide-react";
import { useCallback, useEffect, useMemo, useRef, useState } from "react";
import { below, request, withQuery, type Query, type Source } from "../../core/api/client";
import type { SearchResult, Span } from "../../core/api/types";
import { grouped } from "../../core/format/units";
import { currentPlace, setParams, usePlace } from "../../core/state/navigation";
import { selectionOf } from "../../core/state/place";
import { IconButton, SearchField } from "../../widgets/ui/controls";
import { useLatest, useShortcuts } from "../../widgets/ui/hooks";

/** Looks for the address's `find`, starting at the time `from`, and hands each match to `onFound`. */
export function useSearch(timeline: Source, from: number, onFound: (span: Span) => void) {
  const { params } = usePlace();
  const { find, exact, shapes } = params;
  const [result, setResult] = useState<SearchResult & { error?: Error }>();
  const source = withQuery(below(timeline, "search"), {
    ...selectionOf(params),
    text: find,
    exact: exact && "true",
    shapes,
  });
  const latest = useLatest({ source, from, onFound });
  const current = useRef<AbortController>(undefined);
  // The match that is on its way, from which a further key press counts.
  const asked = useRef<number>(undefined);

  const ask = useCallback(
    async (position: Query, select: boolean) => {
      current.current?.abort();
      const { signal } = (current.current = new AbortController());
      try {
        const found = await request<SearchResult>(withQuery(latest.current.source, position), { signal });
        setResult(found);
        asked.current = undefined;
        if (!select || !found.span) return;
        setParams({ hit: String(found.index) });
        latest.current.onFound(found.span);
      } catch (error) {
        if (!signal.aborted) setResult({ total: 0, index: null, span: null, error: error as Error });
      }
    },
    [latest],
  );

  useEffect(() => {
    // An address that already names a match also says what is selected and in view.
    const { hit, at } = currentPlace().params;
    const first =
      at === "longest" ? { longest: "true" } : at ? { during: at } : { from: Math.floor(latest.current.from) };
    if (find) void ask(hit ? { index: hit } : first, !hit);
    return () => {
      current.current?.abort();
      asked.current = undefined;
      setResult(undefined);
    };
  }, [find, exact, shapes, ask, latest]);

  const shortName = result?.span?.short_name;
  const highlights = useMemo(() => {
    if (!find || shortName === undefined) return undefined;
    return (name: string) => name === shortName || (!exact && name.toLowerCase().includes(find.toLowerCase()));
  }, [find, exact, shortName]);

  function step(by: number) {
    if (!result?.total) return;
    asked.current = ((asked.current ?? result.index ?? 0) + by + result.total) % result.total;
    void ask({ index: asked.current }, true);
  }
  return { result, step, highlights };
}

export function SearchBox({ search: { result, step } }: { search: ReturnType<typeof useSearch> }) {
  const { find = "" } = usePlace().params;
  useShortcuts({ Enter: (event) => step(event.shiftKey ? -1 : 1) });
  return (
    <>
      <SearchField
        aria-label="Find spans"
        placeholder="Find spans"
        value={find}
        onCommit={(text) =>
          setParams({ find: text, exact: undefined, shapes: undefined, hit: undefined, at: undefined })
        }
        onEnter={(back) => step(back ? -1 : 1)}
      />
      {result && (
        <>
          <IconButton icon={ChevronUp} label="Previous match" disabled={!result.total} onClick={() => step(-1)} />
          <IconButton icon={ChevronDown} label="Next match" disabled={!result.total} onClick={() => step(1)} />
          <output className={result.error ? "danger" : "muted figure"} aria-label="Matches">
            {result.error?.message ??
              (result.total ? `${grouped((result.index ?? 0) + 1)} of ${grouped(result.total)}` : "No match")}
          </output>
        </>
      )}
    </>
  );
}
