import { currentWorkspace, openBackend } from "../../service/backend/index.ts";
import { describeClaimed } from "../../state/claims/format.ts";
import type { ActiveRun } from "../../state/claims/status.ts";
import { forceUnlockCommand } from "../../state/lock/acquire.ts";
import { type HeldLock, lockStatus, type LockStatus } from "../../state/lock/status.ts";
import { formatHolder, formatRows } from "../../state/lock/watch.ts";
import { type Command, STATE_PATH_FLAGS, statePaths } from "../command.ts";

function verdict({ holder, liveness }: HeldLock): string {
  switch (liveness) {
    case "alive":
      return "The holder is alive.";
    case "dead":
      return "The holder is dead. The next Tandem run will take the lock over.";
    case "unknown": {
      const command = holder.id ? ` If you are sure that it has ended, run:\n  ${forceUnlockCommand(holder.id)}` : "";
      return `Whether the holder is still running is unknown, as this lock gives no sign of life.${command}`;
    }
  }
}

const MOST_KEYS = 20;

function runAsText({ info, claim, granted, liveness }: ActiveRun): string {
  const keys = (list: readonly string[] = []): string => describeClaimed(list, MOST_KEYS);
  const rows = {
    Who: info.who,
    Operation: info.operation,
    Created: info.created,
    Writes: keys(claim?.writes),
    Alters: keys(claim?.alters),
    Reads: keys(claim?.reads),
  };
  return formatRows(`Run ${info.id} (${granted ? "active" : "waiting"}, ${liveness}):`, rows);
}

function runAsJson({ info, claim, granted, liveness }: ActiveRun): object {
  const { id, who, operation, created: since } = info;
  const { writes = [], alters = [], reads = [] } = claim ?? {};
  return { id, who, operation, since, liveness, granted: granted === true, writes, alters, reads };
}

function asText({ location, locking, held, runs = [] }: LockStatus): string {
  if (!locking) return `The state ${location} is not locked: its backend is not set up for locking.`;
  if (!held) return `The state ${location} is not locked.`;
  const parts = [formatHolder(held.holder), ...runs.map(runAsText), verdict(held)];
  return `The state ${location} is locked.\n\n${parts.join("\n\n")}`;
}

function asJson({ location, locking, held, runs }: LockStatus): string {
  const { who, operation, created, version, note } = held?.holder.info ?? {};
  const holder = held && {
    id: held.holder.id,
    who,
    operation,
    since: created,
    version,
    info: note,
    liveness: held.liveness,
  };
  return JSON.stringify(
    { format_version: "1.0", state: location, locking, locked: held !== undefined, holder, runs: runs?.map(runAsJson) },
    null,
    2,
  );
}

export const command: Command = {
  description:
    "Says who holds the state lock, since when, and whether they are alive, dead or unknown. A Tandem holder is " +
    "watched until it renews its lock or lets it expire. " +
    "Where several applies share the state, it lists them and their claims.",
  flags: { json: { help: "Print as JSON." }, state: STATE_PATH_FLAGS.state! },
  async run(context, args) {
    const backend = await openBackend(context, { paths: statePaths(args) });
    const status = await lockStatus(backend, currentWorkspace(context), context);
    context.print(args.boolean("json") ? asJson(status) : asText(status));
    return 0;
  },
};
