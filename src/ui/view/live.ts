/**
 * For a terminal: finished steps scroll by as lines, above a frame that is redrawn in place.
 *
 * Every write leaves the terminal's modes as it found them, so a run that is killed needs no cleaning up after.
 */
import type { RunEvent, Step } from "../../base/events.ts";
import { oneLine, paint } from "../style.ts";
import { stepName } from "../wording.ts";
import { Board } from "./board.ts";
import { drawFrame } from "./frame.ts";
import type { Moment } from "./narrator.ts";
import { TextView } from "./text.ts";
import { Ticker } from "./ticker.ts";
import type { ViewOptions } from "./view.ts";

const FRAME_MS = 100;
/** The whole error follows when the run ends. */
const MAX_CAUSE_LENGTH = 400;
const [BEGIN_UPDATE, END_UPDATE] = ["\x1b[?2026h", "\x1b[?2026l"];
/** Wide characters are clipped at the margin, where wrapping would throw off the count of rows. */
const [WRAP_OFF, WRAP_ON] = ["\x1b[?7l", "\x1b[?7h"];

/** Read at each frame, so that a resize takes effect. */
export interface TerminalSize {
  readonly columns?: number;
  readonly rows?: number;
}

export class LiveView extends TextView {
  readonly #size: TerminalSize;
  readonly #ticker: Ticker;
  #board = new Board();
  #title = "Planning";
  #since: number;
  #drawnAt: number;
  #lockHolder: string | undefined;
  #scrolled = "";
  /** The width of each line of the frame on screen. */
  #onScreen: number[] = [];

  constructor(options: ViewOptions, size: TerminalSize) {
    super(options);
    this.#size = size;
    this.#since = this.#drawnAt = options.clock.elapsed();
    this.#ticker = new Ticker(options.clock, FRAME_MS, () => {
      this.#draw();
      return this.#onScreen.length > 0;
    });
  }

  protected override follow(event: RunEvent): void {
    if (event.type === "log") return;
    const now = this.options.clock.elapsed();
    if (event.type === "phase") {
      [this.#board, this.#since, this.#lockHolder] = [new Board(), now, undefined];
      this.#title = event.phase === "plan" ? "Planning" : "Applying";
    }
    if (event.type === "lock-acquired") this.#lockHolder = undefined;
    if (event.type === "lock-waiting") this.#lockHolder = event.holder;
    else super.follow(event);
    if (event.type === "step-finished" && event.result !== "done" && event.result !== "skipped") {
      const { step, result, cause } = event;
      this.#tellFailure(step, `${step.action} ${result === "failed" ? "failed" : "in doubt"}`, cause);
    }
    if (event.type === "postcondition-failed") this.#tellFailure(event.step, "postcondition failed", event.cause);
    this.#board.follow(event, now);
    this.#ticker.start();
    // Steps that do no I/O never let the timer fire.
    if (event.type === "step-finished" && now - this.#drawnAt > 2 * FRAME_MS) this.#draw();
  }

  protected override tell(moment: Moment): void {
    const isRetry = moment.kind === "waiting" && moment.reason.kind === "retry";
    const isChange = moment.kind === "done" && this.#title === "Applying" && moment.step.address.mode !== "ephemeral";
    if (isRetry || isChange) super.tell(moment);
  }

  #tellFailure(step: Step, how: string, cause: string | undefined): void {
    const what = `${stepName(step)}: ${how}`;
    const why = cause?.replace(/\s+/g, " ") ?? "";
    const shown = why.length > MAX_CAUSE_LENGTH ? `${why.slice(0, MAX_CAUSE_LENGTH)}…` : why;
    // The lines that are waiting to be written came first.
    super.flush();
    this.write(`${paint(this.options.style, oneLine(what), "red")}${shown && `: ${oneLine(shown)}`}\n`);
  }

  /** It is the frame that should draw the eye. */
  protected override emphasise(line: string): string {
    return line;
  }

  protected override write(text: string): void {
    this.#scrolled += text;
  }

  override flush(): void {
    super.flush();
    this.#draw(false);
  }

  override close(): void {
    this.#ticker.close();
    super.close();
  }

  #draw(withFrame = true): void {
    const { style, clock, stdout } = this.options;
    const [width, rows] = [this.#size.columns || 80, this.#size.rows || 24];
    const now = (this.#drawnAt = clock.elapsed());
    const scene = { board: this.#board, title: this.#title, since: this.#since, now, lockHolder: this.#lockHolder };
    const shown = withFrame && (this.#board.isBusy || this.#lockHolder !== undefined);
    const frame = shown ? drawFrame(scene, { ...style, width }, rows) : [];

    // A terminal that has been narrowed has wrapped the old frame onto more rows.
    const oldRows = this.#onScreen.reduce((sum, length) => sum + Math.max(1, Math.ceil(length / width)), 0);
    const erase = oldRows > 0 ? `\r\x1b[${oldRows}A\x1b[J` : "";
    const text = erase + this.#scrolled + (shown ? `${WRAP_OFF}${frame.join("\n")}\n${WRAP_ON}` : "");
    this.#scrolled = "";
    this.#onScreen = frame.map((line) => line.replace(/\x1b\[[\d;]*m/g, "").length);
    if (text) stdout.write(erase || shown ? BEGIN_UPDATE + text + END_UPDATE : text);
  }
}
