import type { ReactNode } from "react";
import { useViews } from "../../core/api/queries";
import type { View } from "../../core/api/types";
import { titleOf } from "../../core/format/units";
import { usePlace } from "../../core/state/navigation";
import { pageOf, hashOf, type Params } from "../../core/state/place";

/** The page that "opscope VIEW --option value" shows, if every part of it is something a page can set. */
export function pageOfCommand(code: string, views: View[]): { view: View; params: Params } | undefined {
  const [, name, rest = ""] = /^(?:opscope )?([a-z-]+)(?: PATH)?((?: --.*)?)$/.exec(code) ?? [];
  const view = views.find((one) => one.name === name);
  if (!view) return undefined;
  const params: Params = {};
  for (const given of rest.split(" --").slice(1)) {
    const [option = "", ...words] = given.split(" ");
    const isOwn = view.options.some((one) => one.name === option);
    if (!isOwn && !["table", "rank", "step"].includes(option)) return undefined;
    params[isOwn ? `opt.${option}` : option] = words.join(" ").replace(/^'(.*)'$/, "$1") || "true";
  }
  return { view, params };
}

/** Text that was written for a terminal, in the workbench's words: commands are links, and options are controls. */
export function Prose({ text }: { text: string }): ReactNode {
  const [views, place] = [useViews(), usePlace()];
  const options = views.find(({ name }) => name === place.page)?.options ?? [];
  const inOwnWords = (plain: string) =>
    plain.replace(/(?<![\w-])--([a-z][a-z-]*)/g, (flag, name: string) =>
      ["rank", "step", "range"].includes(name) || options.some((option) => option.name === name)
        ? `“${titleOf(name)}”`
        : flag,
    );
  return text.split(/`([^`]+)`/).map((part, index) => {
    if (index % 2 === 0) return inOwnWords(part);
    const page = pageOfCommand(part, views);
    if (!page) return <code key={index}>{part}</code>;
    return (
      <a key={index} href={hashOf(pageOf(place, page.view.name, page.params))}>
        {page.view.title}
      </a>
    );
  });
}
