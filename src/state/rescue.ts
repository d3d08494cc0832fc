/** The end of a run that cannot write its state: its results are put in every place that will take them. */
import { error, messageOf } from "../base/diagnostics.ts";
import type { Diagnostic } from "../base/diagnostics.ts";
import { shellQuote } from "../base/text.ts";
import { failedAs } from "./backend.ts";
import { serializeState } from "./format.ts";
import { RESCUED } from "./journal/records.ts";
import type { JournalWriter } from "./journal/writer.ts";
import type { SessionParts } from "./session-parts.ts";
import type { OpenIntent } from "./recorder.ts";
import type { State } from "./state.ts";

/** Says who will find the journal, or gives undefined if it could be written nowhere. */
async function keepJournal(
  id: string,
  text: string,
  { catalog, retrier, store }: SessionParts,
): Promise<string | undefined> {
  const bytes = Buffer.from(text);
  const local = await catalog.createLocally(id, bytes, true).catch(() => undefined);
  const { journals } = store;
  try {
    if (journals) {
      await retrier.run("write the journal", () => journals.append(id, 0, bytes, true));
      // A second copy would be replayed again, perhaps long after. One that failed may have been written in part.
      await store.localJournals.remove(id);
      return "The next Tandem run on this state";
    }
  } catch {
    // The local copy stands.
  }
  return local && "The next Tandem run in this directory";
}

export async function rescueResults(
  cause: unknown,
  unsaved: State | undefined,
  writer: JournalWriter | undefined,
  open: Iterable<OpenIntent>,
  parts: SessionParts,
): Promise<Diagnostic[]> {
  const lost = failedAs(cause, "lost");
  const paragraphs = [messageOf(cause)];
  const bytes = unsaved && serializeState(unsaved);
  const file = bytes && (await parts.store.keepCopy("errored.tfstate", bytes).catch(() => undefined));

  const text = writer?.rescue(lost, open);
  // Its id sorts straight after that of the journal which it continues.
  const finder = writer && text ? await keepJournal(writer.id + RESCUED, text, parts) : "The next Tandem run";
  const journalled = finder ?? (writer?.complete ? "The next Tandem run" : undefined);
  if (journalled)
    paragraphs.push(`This run's results are kept in a journal. ${journalled} will merge them into the state.`);

  if (file && (lost || failedAs(cause, "conflict"))) {
    paragraphs.push(`The state as this run saw it is in ${file}. Do not push it: it lacks the other run's changes.`);
  } else if (file) {
    const push = `tandem state push ${shellQuote(file)}`;
    paragraphs.push(`The whole state is also in ${file}. Before using Terraform or OpenTofu instead, run:\n  ${push}`);
  } else if (bytes && !journalled) {
    // Secrets and all, unless it can be encrypted: the alternative is to lose track of resources.
    const encrypted = await parts.store.codec?.encodeState(bytes).catch(() => undefined);
    const dump = Buffer.from(encrypted ?? bytes).toString();
    paragraphs.push(
      `No file could be written either. Save this as a file and give it to tandem state push:\n\n${dump}`,
    );
  }
  const summary = unsaved ? "Failed to save state" : "Failed to write the state journal";
  return [error(lost ? "The state lock was lost" : summary, paragraphs.join("\n\n"))];
}
