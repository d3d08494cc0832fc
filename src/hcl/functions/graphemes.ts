let segmenter: Intl.Segmenter | undefined;

/** Node's segmenter takes time quadratic in the length of its input, so it is given a piece at a time. */
const PIECE_LENGTH = 512;

/** Unicode 15.1 joined consonants across a virama. Terraform follows 15.0, which keeps them apart. */
const INDIC_CONJUNCT = /(?<=[\p{M}\u200d])(?=[^\P{Lo}\u0e33\u0eb3])/u;

/** What a reader would call the characters of a text. Terraform counts and cuts strings by these. */
export function graphemes(text: string): string[] {
  if (!/\r|[^\0-\u02ff]/.test(text)) return text.split("");
  segmenter ??= new Intl.Segmenter();
  const found: string[] = [];
  for (let [start, length] = [0, PIECE_LENGTH]; start < text.length;) {
    const clusters = Array.from(segmenter.segment(text.slice(start, start + length)), ({ segment }) => segment);
    // The piece may end inside a surrogate pair, which puts its last two clusters in doubt.
    const certain = start + length >= text.length ? clusters : clusters.slice(0, -2);
    for (const cluster of certain) {
      for (const part of cluster.split(INDIC_CONJUNCT)) found.push(part);
      start += cluster.length;
    }
    length = certain.length === 0 ? 2 * length : PIECE_LENGTH;
  }
  return found;
}
