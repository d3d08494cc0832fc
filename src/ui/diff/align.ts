/** Lines up two sequences on their longest common subsequence. */

/** Past this many cells the table would cost more than a shortest diff is worth. */
const MAX_TABLE_CELLS = 16_000_000;

/** Positions in the two sequences. A side is undefined where only the other has the item. */
export type Aligned = readonly [before: number | undefined, after: number | undefined];

/** Items are equal when their keys are. Where one leaves as another arrives, `mayPair` can make them one change. */
export function align(
  before: readonly string[],
  after: readonly string[],
  mayPair: (before: number, after: number) => boolean = () => false,
): Aligned[] {
  const ids = new Map<string, number>();
  const idOf = (key: string): number => ids.get(key) ?? ids.set(key, ids.size).size - 1;
  const [left, right] = [before.map(idOf), after.map(idOf)];
  const common = left.length * right.length > MAX_TABLE_CELLS ? greedyCommon(left, right) : longestCommon(left, right);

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

/** A common subsequence in linear time. It is the longest when items were only added and removed, not reordered. */
function greedyCommon(left: readonly number[], right: readonly number[]): number[] {
  const places = new Map<number, number[]>();
  for (let j = right.length - 1; j >= 0; j--) {
    if (places.has(right[j]!)) places.get(right[j]!)!.push(j);
    else places.set(right[j]!, [j]);
  }
  let reached = -1;
  return left.filter((id) => {
    const ahead = places.get(id) ?? [];
    while (ahead.length > 0 && ahead.at(-1)! <= reached) ahead.pop();
    if (ahead.length === 0) return false;
    reached = ahead.pop()!;
    return true;
  });
}
