/**
 * Where the program is when it calls the SDK. Every reference asks, so this must be cheap.
 *
 * V8 finds a frame's line by reading its function's table from the start, which for a long program's top level is
 * quadratic. So each call there is instrumented to say where it is.
 */
import type { RecordedPosition } from "../recording.ts";
import { BUNDLE_NAME } from "./protocol.ts";

/** How far the program is from the recorder, when it calls the SDK directly. */
const NEAR_FRAMES = 8;

let topLevelCall: RecordedPosition | undefined;

export function noteTopLevelCall<T>(line: number, column: number, lastArgument: T): T {
  topLevelCall = [line, column];
  return lastArgument;
}

/** What comes next is no call of the program's. */
export function forgetTopLevelCall(): void {
  topLevelCall = undefined;
}

/** The place in the bundle of the call that this frame is making, if that was noted. */
export function takeTopLevelCall(frame: NodeJS.CallSite): RecordedPosition | undefined {
  if (frame.getEnclosingLineNumber() !== 1 || frame.getEnclosingColumnNumber() !== 1) return undefined;
  const position = topLevelCall;
  forgetTopLevelCall();
  return position;
}

/** The program's innermost frame, if it is near. The stack is not written out as text. */
export function programFrame(): NodeJS.CallSite | undefined {
  // oxlint-disable-next-line typescript/unbound-method -- it is only put back
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.prepareStackTrace = (_error, frames) =>
    frames.find((frame) => frame.getScriptNameOrSourceURL() === BUNDLE_NAME);
  Error.stackTraceLimit = NEAR_FRAMES;
  const { stack } = new Error();
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return stack as unknown as NodeJS.CallSite | undefined;
}
