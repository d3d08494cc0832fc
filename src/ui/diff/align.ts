/** Lines up two sequences on their longest common subsequence. */

/** Past this many cells the table would cost more than a shortest diff is worth. */
const MAX_TABLE_CELLS = 16_000_000;

/** Positions in the two sequences. A side is undefined where only the other has the item. */
export type Aligned = readonly [before: number | undefined, after: number | undefined];

interface Anchor {
  readonly i: number;
  readonly j: number;
  readonly previous: Anchor | undefined;
}

/** Items are equal when their keys are. Where one leaves as another arrives, `mayPair` can make them one change. */
export function align(
  before: readonly string[],
  after: readonly string[],
  mayPair: (before: number, after: number) => boolean = () => false,
): Aligned[] {
  const ids = new Map<string, number>();
  const idOf = (key: string): number => ids.get(key) ?? ids.set(key, ids.size).size - 1;
  const [left, right] = [before.map(idOf), after.map(idOf)];
  const common = fitsTable(left, right) ? longestCommon(left, right) : piecewiseCommon(left, right);

  const aligned: Aligned[] = [];
  let [i, j] = [0, 0];
  for (const kept of [...common, undefined]) {
    for (; i < left.length && left[i] !== kept; i++) {
      const paired = j < right.length && right[j] !== kept && mayPair(i, j);
      aligned.push([i, paired ? j++ : undefined]);
    }
    for (; j < right.length && right[j] !== kept; j++) aligned.push([undefined, j]);
    if (kept !== undefined) aligned.push([i++, j++]);
  }
  return aligned;
}

function fitsTable(left: readonly number[], right: readonly number[]): boolean {
  return left.length * right.length <= MAX_TABLE_CELLS;
}

function longestCommon(left: readonly number[], right: readonly number[]): number[] {
  const width = right.length + 1;
  const lengths = new Uint16Array((left.length + 1) * width);
  for (let i = 1; i <= left.length; i++) {
    for (let j = 1, at = i * width + 1; j < width; j++, at++) {
      lengths[at] =
        left[i - 1] === right[j - 1] ? lengths[at - width - 1]! + 1 : Math.max(lengths[at - width]!, lengths[at - 1]!);
    }
  }
  const common: number[] = [];
  for (let i = left.length, j = right.length; i > 0 && j > 0;) {
    if (left[i - 1] === right[j - 1]) {
      common.push(left[--i]!);
      j--;
    } else if (lengths[(i - 1) * width + j]! > lengths[i * width + j - 1]!) i--;
    else j--;
  }
  return common.reverse();
}

/** Cuts both at the items that each has exactly once, and solves the pieces between. A piece still too large keeps its ends. */
function piecewiseCommon(left: readonly number[], right: readonly number[]): number[] {
  const common: number[] = [];
  let [i, j] = [0, 0];
  for (const [nextI, nextJ] of [...anchors(left, right), [left.length, right.length] as const]) {
    const [a, b] = [left.slice(i, nextI), right.slice(j, nextJ)];
    for (const id of fitsTable(a, b) ? longestCommon(a, b) : commonEnds(a, b)) common.push(id);
    if (nextI < left.length) common.push(left[nextI]!);
    [i, j] = [nextI + 1, nextJ + 1];
  }
  return common;
}

function commonEnds(left: readonly number[], right: readonly number[]): number[] {
  const shorter = Math.min(left.length, right.length);
  let [head, tail] = [0, 0];
  while (head < shorter && left[head] === right[head]) head++;
  while (head + tail < shorter && left.at(-1 - tail) === right.at(-1 - tail)) tail++;
  return [...left.slice(0, head), ...left.slice(left.length - tail)];
}

/** The longest run of items that each side has once, in the same order on both. */
function anchors(left: readonly number[], right: readonly number[]): (readonly [number, number])[] {
  const solePlaces = (ids: readonly number[]): Map<number, number> =>
    ids.reduce((places, id, at) => places.set(id, places.has(id) ? -1 : at), new Map<number, number>());
  const inRight = solePlaces(right);
  // `ends[n]` ends the best run of n + 1 anchors found so far.
  const ends: Anchor[] = [];
  for (const [id, i] of solePlaces(left)) {
    const j = inRight.get(id) ?? -1;
    if (i < 0 || j < 0) continue;
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle]!.j < j) low = middle + 1;
      else high = middle;
    }
    ends[low] = { i, j, previous: ends[low - 1] };
  }
  const run: [number, number][] = [];
  for (let at = ends.at(-1); at; at = at.previous) run.push([at.i, at.j]);
  return run.reverse();
}
