/** What a session does differently under a claim: each write is read, merge, swap, and its doubts join those of others. */
import { failedAs } from "../backend.ts";
import { sameInstance } from "../format-instance.ts";
import { parseState } from "../format.ts";
import type { JournalPlace } from "../journal/catalog.ts";
import type { Recovery } from "../journal/recover.ts";
import type { Sharing } from "../session-parts.ts";
import type { EndRun, OpenIntent } from "../recorder.ts";
import type { Saver } from "../saver.ts";
import type { Snapshots } from "../snapshots.ts";
import { Contention } from "./contend.ts";
import type { Member } from "./member.ts";
import { beginMerging, endMerging, mergeJournals } from "./merge-journals.ts";
import { MergingState } from "./merging-state.ts";

export class ClaimedSharing implements Sharing {
  readonly state: MergingState;
  readonly lineage: string;
  readonly #member: Member;
  readonly #snapshots: Snapshots;
  readonly #inherited: ReadonlyMap<string, OpenIntent>;
  /** Others are at work, so a write that does not look first would probably lose. */
  #isContended: boolean;
  #isMerging = false;
  /** Why the last version read was not taken in. No write may replace it. */
  #refusal?: unknown;

  constructor(member: Member, snapshots: Snapshots, { state, intents }: Recovery) {
    this.state = new MergingState(state);
    // Runs that begin together on no state at all must agree on it.
    this.lineage = member.grant.info.id;
    this.#member = member;
    this.#snapshots = snapshots;
    this.#inherited = new Map(intents);
    this.#isContended = member.shared.table.last.runs.length > 1;
  }

  /** Takes in what others have stored. */
  async #look(saver: Saver): Promise<void> {
    const { shared, retrier, lease } = this.#member;
    const { location } = shared.store;
    const known = this.#snapshots.version;
    const { bytes, version } = await this.#snapshots.read();
    if (version === known) return;
    this.#isContended = true;
    const mustWrite = this.state.needsWriting;
    try {
      const stored = parseState(bytes, location);
      this.state.rebase(stored, saver.storedSerial, location);
      saver.rebase(stored);
    } catch (thrown) {
      this.#refusal = thrown;
      // The likelier cause is that this run was taken for dead.
      await retrier.run("check the state lock", () => lease.check());
      throw thrown;
    }
    if (mustWrite) this.state.markUnstored();
  }

  async save(saver: Saver, end?: EndRun): Promise<void> {
    const { shared, retrier } = this.#member;
    if (this.#refusal) throw this.#refusal;
    if (!end && !saver.needsWriting) return;
    const contention = new Contention(shared.store.location, retrier, shared.options);
    // With nothing to write, no lost swap would show that the ending was made from an old version.
    for (let looks = this.#isContended || !saver.needsWriting; ; looks = true) {
      if (looks) await this.#look(saver);
      if (end) await this.#end(end);
      try {
        await saver.save();
        break;
      } catch (thrown) {
        if (!failedAs(thrown, "conflict")) throw thrown;
      }
      await contention.pause(shared.table.last.runs.length);
    }
    if (this.#isMerging) await endMerging(this.#member);
    this.#isMerging = false;
  }

  /**
   * What a refresh found may be stored only while no run has claimed it. So a run that has any of that to store first
   * becomes the one that merges, which stops further grants.
   */
  async #end(end: EndRun): Promise<void> {
    const member = this.#member;
    const { table, store } = member.shared;
    if (this.#isContended && !this.#isMerging) member.requireListed(await table.read());
    // As with Terraform, an apply leaves a state behind even if it is empty.
    if (this.state.lineage === "" || store.writesElsewhere) this.state.markUnstored();
    for (;;) {
      const others = table.last.runs.flatMap(
        ({ info, claim, granted }) => (granted && info.id !== member.id && claim) || [],
      );
      const ending = await end(this.state, others);
      const revises = ending.instances.some(
        (instance) =>
          instance.address.mode === "managed" &&
          !sameInstance(instance, this.state.instances.get(instance.address.text)),
      );
      if (!revises || this.#isMerging) return this.state.end(ending);
      await beginMerging(member);
      this.#isMerging = true;
    }
  }

  async retire(journal: JournalPlace | undefined, open: ReadonlyMap<string, OpenIntent>): Promise<void> {
    const ids = new Set([...this.#inherited.keys(), ...open.keys()]);
    const changed = [...ids].filter((id) => open.get(id) !== this.#inherited.get(id));
    if (changed.length === 0) return this.#member.shared.catalog.remove(journal ? [journal] : []);
    await mergeJournals(this.#member, [], {
      own: { journal, intents: new Map(changed.map((id) => [id, open.get(id)])) },
    });
  }
}
