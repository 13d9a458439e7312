/** A row of the table `link_matrix`. */
export interface Link {
  source_rank: number;
  destination_rank: number;
  link: string;
  bytes: number;
  bytes_per_second: number | null;
}

/** Small transfers are slow on any link. The server judges by the same limit. */
const LEAST_BYTES = 1e6;

/** Each link's heat is how far it falls short of the best of its kind; null where it carried too little to tell. */
export function linkCells(links: Link[]) {
  const rateOf = ({ bytes, bytes_per_second }: Link) => (bytes >= LEAST_BYTES && bytes_per_second) || 0;
  const best = new Map<string, number>();
  for (const link of links) best.set(link.link, Math.max(best.get(link.link) ?? 0, rateOf(link)));
  return links.map((link) => ({
    ...link,
    column: link.destination_rank,
    row: link.source_rank,
    heat: rateOf(link) ? 1 - rateOf(link) / best.get(link.link)! : null,
  }));
}
