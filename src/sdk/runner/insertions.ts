/** Text that is added to a bundle before it runs. None holds a line break, which makes the change easy to undo. */
import type { RecordedPosition } from "../recording.ts";

/** These go around whatever is inserted into a function. */
export const [BEGIN, END] = ["/*<tandem*/", "/*tandem>*/"];
/** The text of an arrow function may stop short of the last comment. */
const INSERTED = /\/\*<tandem\*\/.*?(?:\/\*tandem>\*\/|$)/g;

export interface Instrumented {
  readonly code: string;
  /** By line: the column that each insertion has in the bundle, and its length. */
  readonly insertions: Readonly<Record<number, readonly (readonly [column: number, length: number])[]>>;
}

export const withoutGuards = (source: string): string => source.replace(INSERTED, "");

/** Where a place in the instrumented code is in the bundle. */
export function originalPosition(
  insertions: Instrumented["insertions"],
  [line, shifted]: RecordedPosition,
): RecordedPosition {
  let at = shifted;
  for (const [column, length] of insertions[line] ?? []) {
    if (at > column) at = Math.max(column, at - length);
  }
  return [line, at];
}
