import type { Query } from "../../core/api/client";
import type { Column } from "../../core/api/types";
import { hasUnits, parseQuantity } from "../../core/format/units";
import type { Params } from "../../core/state/place";
import { matchCondition } from "../../core/state/references";

const OPERATORS: Record<string, string> = {
  "=": "eq",
  "==": "eq",
  "!=": "ne",
  "<": "lt",
  "<=": "le",
  ">": "gt",
  ">=": "ge",
  ":": "has",
};
const VALUE = String.raw`"[^"]*"|'[^']*'|[-\d.,]+\s+(?:[nµμum]?s|[kmgtp]?i?b(?:/s)?|[kmgtp]?flop(?:/s)?|%)(?=\s|$)|\S+`;
const CONDITION = new RegExp(String.raw`(?<=^|\s)("[^"]+"|\w+)\s*(!=|<=|>=|==|[=<>]|:(?!:))\s*(${VALUE})`, "gi");
const UNFINISHED = /(?<=^|\s)("[^"]+"|\w+)\s*(?:!=|[=<>]=?)\s*$/;
const TRUTHS: Record<string, boolean> = { yes: true, true: true, 1: true, no: false, false: false, 0: false };

const unquoted = (text: string) => text.replace(/^(["'])(.*)\1$/, "$2");

/** By its name, its name without a unit, or its label. */
function columnCalled(word: string, columns: Column[]): Column | undefined {
  const wanted = unquoted(word).toLowerCase().replaceAll(" ", "_");
  return (
    columns.find(({ name }) => name.toLowerCase() === wanted) ??
    columns.find(
      ({ name, unit, label }) => name === `${wanted}_${unit}` || label.toLowerCase().replaceAll(" ", "_") === wanted,
    )
  );
}

/** Puts a heading of several words in quotes where a comparison follows, so that it is read as one column. */
function withHeadingsQuoted(typed: string, columns: Column[]): string {
  const headings = columns.map(({ label }) => label).filter((label) => label.includes(" "));
  if (headings.length === 0) return typed;
  const any = headings.map((label) => label.replace(/[^\w ]/g, "\\$&")).join("|");
  return typed.replace(new RegExp(String.raw`(?<=^|\s)(${any})(?=\s*(?:!=|[=<>:]))`, "gi"), '"$1"');
}

/** The server's form of one condition, or else why it cannot be understood. */
function conditionOn(column: Column, sign: string, given: string): { where: string } | { hint: string } {
  const operator = OPERATORS[sign]!;
  const value = unquoted(given);
  if (column.unit === "text")
    return { where: `${column.name}:${{ eq: "is", ne: "isnt" }[operator] ?? operator}:${value}` };
  const comparison = operator === "has" ? "eq" : operator;
  if (column.unit === "boolean") {
    const truth = TRUTHS[value.toLowerCase()];
    return truth === undefined
      ? { hint: `${column.label} is yes or no.` }
      : { where: `${column.name}:${comparison}:${truth}` };
  }
  const quantity = parseQuantity(value, column.unit);
  if (quantity !== null) return { where: `${column.name}:${comparison}:${quantity}` };
  const example = { ns: "1.5 ms", bytes: "2 MiB" }[column.unit] ?? "1.5";
  return {
    hint: `${column.label} takes a number${hasUnits(column.unit) ? " with its unit" : ""}, such as ${example}.`,
  };
}

export interface Filter {
  filter: string;
  where: string[];
  /** About what was left out, because it was not understood. */
  hint?: string;
}

/** Splits "gemm time>1ms" into text to look for and conditions. What is no condition stays text, as in "vector<int>". */
export function parseFilter(typed: string, columns: Column[]): Filter {
  const where: string[] = [];
  let hint: string | undefined;
  const conditions = withHeadingsQuoted(typed, columns).replace(UNFINISHED, (whole, word: string) => {
    const column = columnCalled(word, columns);
    if (column) hint = `${column.label} needs a value to be compared with.`;
    return column ? "" : whole;
  });
  const rest = conditions.replace(CONDITION, (whole, word: string, sign: string, given: string) => {
    const column = columnCalled(word, columns);
    const isInName =
      /^\d/.test(word) || sign === ":" || given.includes(">") || (sign === "<" && !/^[\d.]+\s*[a-zµ%]*$/i.test(given));
    if (!column && isInName) return whole;
    const condition = column ? conditionOn(column, sign, given) : { hint: `There is no column ${word}.` };
    if ("hint" in condition) hint ??= condition.hint;
    else where.push(condition.where);
    return "";
  });
  const words = where.length || hint ? rest.replace(/(^|\s)(and|&&|,)(?=\s|$)/gi, " ") : rest;
  if (where.length && /(^|\s)(or|\|\|)(\s|$)/i.test(words))
    return { filter: "", where: [], hint: "All conditions must hold; there is no “or”." };
  return { filter: unquoted(words.trim()), where, hint };
}

/** The `match` parameter, by which links point at rows: "column:value", several apart by NUL. Other tables' columns are void. */
export function parseMatch(match: string | undefined, columns: Column[]): { column: Column; value: string }[] {
  return (match?.split("\0") ?? []).flatMap((one) => {
    const column = columns.find(({ name }) => one.startsWith(`${name}:`));
    return column ? [{ column, value: one.slice(column.name.length + 1) }] : [];
  });
}

export function tableQuery(params: Params, columns: Column[]): Query {
  const { filter, where } = parseFilter(params.filter ?? "", columns);
  const matches = parseMatch(params.match, columns).map(({ column, value }) => matchCondition(column.name, value));
  const sortable = columns.some(({ name }) => name === params.sort?.replace(/^-/, ""));
  return { sort: sortable ? params.sort : undefined, filter, where: [...where, ...matches] };
}
