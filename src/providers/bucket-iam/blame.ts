/** Storage rejects a whole policy for one bad part. These narrow down which change brought that part. */
import type { Edit } from "./policy.ts";

export function grantsTo({ grant, remove }: Edit, email: string): boolean {
  return !remove && grant.members.some((member) => member.toLowerCase() === `serviceaccount:${email}`);
}

/** Two smaller batches: the changes that the message seems to name go last, and failing that the list is halved. */
export function splitForBlame<E extends Edit>(batch: readonly E[], message: string): E[][] {
  const words = new Set(
    message
      .toLowerCase()
      .split(/[\s"'(),]+/)
      .map((word) => word.replace(/\.$/, "")),
  );
  const mentioned = (name: string): boolean => words.has(name.toLowerCase());
  const clues: ((edit: E) => boolean)[] = [
    ({ grant }) => grant.members.some((member) => mentioned(member) || mentioned(member.replace(/^\w+:/, ""))),
    ({ grant }) => mentioned(grant.role),
    ({ grant }) => grant.condition !== undefined && /condition(?! failed)/i.test(message),
  ];
  for (const clue of clues) {
    const suspects = new Set(batch.filter((edit) => !edit.remove && clue(edit)));
    if (suspects.size > 0 && suspects.size < batch.length)
      return [batch.filter((edit) => !suspects.has(edit)), [...suspects]];
  }
  const half = Math.ceil(batch.length / 2);
  return [batch.slice(0, half), batch.slice(half)];
}
