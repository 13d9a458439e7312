// Which boxes and arrows stand for a graph, once scopes are collapsed or only a neighbourhood is shown.

/** A row of the table `nodes`. */
export interface GraphNode {
  node: number;
  name: string;
  op: string;
  role: string;
  graph: string | null;
  scope: string | null;
  share: number | null;
  work_cycles: number | null;
  time_ns: number | null;
  inputs: string[];
  outputs: string[];
  /** Rows of the table `tensors`. Names will not do: each method has its own tensors of the same names. */
  input_tensors: number[];
  output_tensors: number[];
  attributes: string | null;
}

export interface GraphEdge {
  from_node: number;
  to_node: number;
}

export interface Box {
  /** A node's index, or a scope's path with a slash at its end. */
  key: string;
  title: string;
  subtitle: string;
  members: GraphNode[];
  share: number | null;
}

export interface Diagram {
  boxes: Box[];
  arrows: [number, number][];
}

export const isScope = (box: Box) => box.key.endsWith("/");

export function scopesOf({ graph, scope, name }: GraphNode): string[] {
  const own = scope?.split("/") ?? name.split(name.includes("/") ? "/" : ".").slice(0, -1);
  return [graph ?? "", ...own].filter(Boolean);
}

/** The keys of the scopes around a node, the outermost first. */
export function scopeKeysOf(node: GraphNode): string[] {
  return scopesOf(node).map((_, index, scopes) => scopes.slice(0, index + 1).join("/") + "/");
}

/** The nodes that have `text` in their name, their type or the name of a tensor that they write; in order. */
export function nodesMatching(nodes: GraphNode[], text: string): GraphNode[] {
  const wanted = text.toLowerCase();
  return nodes
    .filter(({ name, op, outputs }) => [name, op, ...outputs].join(" ").toLowerCase().includes(wanted))
    .sort((a, b) => a.node - b.node);
}

export function neighbourhood(edges: GraphEdge[], centre: number, hops: number): Set<number> {
  const near = new Set([centre]);
  for (let hop = 0; hop < hops; hop++) {
    const touching = edges.filter(({ from_node, to_node }) => near.has(from_node) || near.has(to_node));
    for (const { from_node, to_node } of touching) near.add(from_node).add(to_node);
  }
  return near;
}

/** Scopes below `depth` become one box each, except those in `opened`. */
export function diagramOf(nodes: GraphNode[], edges: GraphEdge[], depth: number, opened: string[]): Diagram {
  const places = new Map<string, number>();
  const boxOfNode = new Map<number, number>();
  const boxes: Box[] = [];
  for (const node of nodes) {
    const scopes = scopesOf(node);
    const pathTo = (length: number) => scopes.slice(0, length).join("/") + "/";
    let length = depth;
    while (length <= scopes.length && opened.includes(pathTo(length))) length++;
    const key = length <= scopes.length ? pathTo(length) : `${node.node}`;
    if (!places.has(key)) {
      places.set(key, boxes.length);
      boxes.push({ key, title: scopes[length - 1] ?? node.op, subtitle: node.name, members: [], share: null });
    }
    const box = boxes[places.get(key)!]!;
    box.members.push(node);
    if (isScope(box)) box.subtitle = `${box.members.length} operators`;
    if (node.share !== null) box.share = (box.share ?? 0) + node.share;
    boxOfNode.set(node.node, places.get(key)!);
  }
  const arrows = new Map<number, [number, number]>();
  for (const edge of edges) {
    const [from, to] = [boxOfNode.get(edge.from_node), boxOfNode.get(edge.to_node)];
    if (from !== undefined && to !== undefined && from !== to) arrows.set(from * boxes.length + to, [from, to]);
  }
  return { boxes, arrows: [...arrows.values()] };
}
