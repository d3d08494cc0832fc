// Bugs that are patched into the source as it is bundled, to show that the simulation would notice them.
import type { Invariant } from "./world/world.ts";

export interface PlantedBug {
  readonly file: string;
  readonly replace: string;
  readonly with: string;
  readonly breaks: Invariant;
  /** Some seeds meet this consequence of it first. */
  readonly orBreaks?: Invariant;
  /** It takes over a hundred seeds to meet, and is left to the long tests. */
  readonly isRare?: boolean;
}

export const PLANTED_BUGS: Record<string, PlantedBug> = {
  // After a lost race the policy is read again, and written with the first etag.
  "reused-etag": {
    file: "src/providers/bucket-iam/writer.ts",
    replace: "api.write(this.#bucket, policy.etag,",
    with: "api.write(this.#bucket, (batch[0].firstEtag ??= policy.etag),",
    breaks: "converges",
  },
  // The reverse: the new etag, with the bindings that were worked out for the old one.
  "reused-policy": {
    file: "src/providers/bucket-iam/writer.ts",
    replace: "const bindings = policy.edited(batch);",
    with: "const bindings = (this.firstPolicy ??= policy).edited(batch);",
    breaks: "grants-kept",
  },
  // A write that finds another version stored goes over it.
  "unfenced-write": {
    file: "src/state/snapshots.ts",
    replace: "const found = digest(stored.bytes);",
    with: "return this.#store.write(bytes, stored.version);",
    breaks: "fenced",
  },
  // The intent to create is not journalled.
  "skipped-journal-entry": {
    file: "src/state/open-session.ts",
    replace: 'await this.#append({ kind: "begin", intent: open });',
    with: 'await this.#append({ kind: "commit", changes: [], closes: [] });',
    breaks: "tracked",
  },
  // A folder's copy of a journal is merged although the state no longer waits for it.
  "copy-merged-again": {
    file: "src/state/journal/recover.ts",
    replace:
      "const before = notesFromJson(stored.recovery, name);\n  const readings = journals.flatMap((journal) => read(journal, stored, before));\n  const copies = possibleCopies(readings);",
    with: "const before = { ...notesFromJson(stored.recovery, name), merged: new Map(), settled: new Set() }; const readings = journals.flatMap((journal) => read(journal, stored, before)); const copies = new Set();",
    breaks: "let-go",
  },
  // Results wait five seconds for the state, where Terraform cannot see them.
  "late-snapshot": {
    file: "src/state/settings.ts",
    replace: "snapshotMs: 300",
    with: "snapshotMs: 5000",
    breaks: "saved-soon",
  },
  // A save is believed although the state has been put back to before it.
  "save-believed-after-restore": {
    file: "src/state/journal/recover.ts",
    replace: "saves.findLast(isReached)",
    with: "saves.at(-1)",
    isRare: true,
    breaks: "tracked",
  },
  // A run takes every journal for a dead run's, although one of the two holds no lock.
  "live-journal-retired": {
    file: "src/state/open-session.ts",
    replace: "this.#admitted = lease !== undefined && this.#rivals.length === 0;",
    with: "this.#admitted = lease !== undefined; this.#rivals = [];",
    breaks: "journals-kept",
    isRare: true,
  },
  // The state does not say that a journal in another directory is needed.
  "private-journal-unnamed": {
    file: "src/state/saver.ts",
    replace: "if (!this.#parts.catalog.isPrivate) return;",
    with: "return;",
    breaks: "tracked",
  },
  // A create whose answer never came is sent again.
  "repeated-create": {
    file: "src/engine/applying/write.ts",
    replace: "if (ordinaryError || refused ||",
    with: 'if (outcome.kind === "unknown" || ordinaryError || refused ||',
    breaks: "created-once",
  },
  // An exclusive key admits others.
  "ignored-conflict-key": {
    file: "src/engine/scheduling/key-table.ts",
    replace: "(exclusive || line.heldExclusively)",
    with: "exclusive",
    breaks: "conflict-keys",
  },
};
