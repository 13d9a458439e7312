import { useContext, type ReactNode } from "react";
import { phrasesOf } from "../../core/format/wording";
import { usePlace } from "../../core/state/navigation";
import { hashOf, pageOf } from "../../core/state/place";
import { ShownRun } from "../../core/state/run";

/** One of the server's sentences, in the workbench's words. */
export function Prose({ text: sentence }: { text: string }): ReactNode {
  const [{ run, views }, place] = [useContext(ShownRun), usePlace()];
  return phrasesOf(sentence, views).map(({ text, isCode, page }, index) => {
    if (isCode) return <code key={index}>{text}</code>;
    if (!page) return text;
    if (!run?.views[page.view]?.available) return `“${text}”`;
    return (
      <a key={index} href={hashOf(pageOf(place, page.view, page.params))}>
        {text}
      </a>
    );
  });
}
