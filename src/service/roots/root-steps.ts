/** The steps of one root's apply, as the view of the whole run is told of them. */
import type { Diagnostic } from "../../base/diagnostics.ts";
import type { RunEvent } from "../../base/events.ts";

export class RootSteps {
  readonly ids: number[] = [];
  /** By id: those that give an object its value, until they are done. */
  readonly #writes = new Set<number>();
  readonly #failedDeletes = new Set<string>();

  note(event: RunEvent): void {
    if (event.type === "barrier") this.ids.push(event.id);
    if (event.type === "step-queued") {
      this.ids.push(event.step.id);
      if (event.step.action !== "delete") this.#writes.add(event.step.id);
    }
    if (event.type !== "step-finished") return;
    if (event.result === "done") this.#writes.delete(event.step.id);
    else if (event.step.action === "delete") this.#failedDeletes.add(event.step.address.text);
  }

  /** All was made, and each error is of an object that could not be deleted. */
  failedOnlyToDelete(diagnostics: readonly Diagnostic[]): boolean {
    const errors = diagnostics.filter(({ severity }) => severity === "error");
    return this.#writes.size === 0 && errors.every(({ address = "" }) => this.#failedDeletes.has(address));
  }
}
