// The server's sentences are written for a terminal. Here commands become pages, and flags become controls.
import type { View } from "../api/types";
import type { Params } from "../state/place";
import { titleOf } from "./units";

export interface Phrase {
  text: string;
  /** It is to be typed somewhere else, as the flags of a profiler are. */
  isCode?: boolean;
  page?: { view: string; params: Params };
}

/** The controls of the top bar, by their flags. */
const TOP_BAR: Record<string, string> = {
  rank: "“Rank”",
  step: "“Step”",
  range: "“Range”",
  recording: "“Recording”",
  "clock-mhz": "“Clock in MHz”",
  "step-marker": "the expression under “Step”",
};

/** An aside that offers a flag in place of what the sentence has just said. */
const ASIDE = / \(or give --[^)]+\)/g;
/** Code, or a flag with any placeholder after it, such as "N" or "TYPE=N". */
const CODE_OR_FLAG = /`([^`]+)`|(?<![\w-])(--[a-z][\w-]*(?:=\w+)?)( (?:[A-Z]+=)?N\b)?/g;

/** The page that "opscope VIEW --option value" shows, if every part of it is something a page can set. */
function pageOfCommand(code: string, views: View[]): Phrase | undefined {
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
  return { text: view.title, page: { view: view.name, params } };
}

function controlOfFlag(flag: string, views: View[]): Phrase | undefined {
  if (!flag.startsWith("--")) return undefined;
  const name = flag.slice(2);
  const isOption = views.some(({ options }) => options.some((option) => option.name === name));
  const text = Object.hasOwn(TOP_BAR, name) ? TOP_BAR[name] : isOption && `“${titleOf(name)}”`;
  return text ? { text } : undefined;
}

export function phrasesOf(sentence: string, views: View[]): Phrase[] {
  const text = sentence.replace(ASIDE, "");
  const phrases: Phrase[] = [];
  let done = 0;
  for (const match of text.matchAll(CODE_OR_FLAG)) {
    const [whole, code, flag] = match;
    const own = controlOfFlag(code ?? flag!, views) ?? pageOfCommand(code ?? "", views);
    phrases.push({ text: text.slice(done, match.index) }, own ?? { text: code ?? whole, isCode: true });
    done = match.index + whole.length;
  }
  return [...phrases, { text: text.slice(done) }];
}

/** For a tooltip, which holds only text. */
export function inOwnWords(sentence: string, views: View[]): string {
  return phrasesOf(sentence, views)
    .map(({ text }) => text)
    .join("");
}
