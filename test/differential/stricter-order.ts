// Tandem orders deletes more strictly than terraform in two cases: it remembers what a deposed object used, and it
// follows renames. Resource names are unique across a scenario's modules, so a name stands for its block here.

const DESTROY = " (destroy)";

/** From each name that a `moved` block retires to the one that follows it. */
export function renamesIn(files: Record<string, string>) {
  const moves = Object.values(files)
    .join("")
    .matchAll(/from = terraform_data\.(\w+)\s+to = terraform_data\.(\w+)/g);
  return new Map(Array.from(moves, ([, from, to]) => [from!, to!]));
}

const nameOf = (address: string) => /(\w+)(?:\[[^\]]*\])?$/.exec(address.replace(DESTROY, ""))![1]!;

/** Tells, from terraform's state before the step, whether one of the two cases makes `waiter` follow `awaited`. */
function reasonsIn({ resources = [] }, renames: Map<string, string>) {
  const present = (name: string): string => (renames.has(name) ? present(renames.get(name)!) : name);
  const [byDeposed, byOldName] = [new Set<string>(), new Set<string>()];
  for (const { name: user, instances } of resources) {
    for (const { deposed, dependencies = [] } of instances) {
      for (const used of dependencies.map(nameOf)) {
        const use = `${present(user)} uses ${present(used)}`;
        if (deposed) byDeposed.add(use);
        if (renames.has(used)) byOldName.add(use);
      }
    }
  }
  return (waiter: string, awaited: string) => {
    const [forwards, backwards] = [
      `${nameOf(waiter)} uses ${nameOf(awaited)}`,
      `${nameOf(awaited)} uses ${nameOf(waiter)}`,
    ];
    const deletes = [waiter, awaited].filter((step) => step.endsWith(DESTROY)).length;
    if (deletes === 2) return byDeposed.has(backwards) || byOldName.has(backwards);
    return deletes === 1 && (byOldName.has(forwards) || byOldName.has(backwards));
  };
}

/** Those of Tandem's "X after Y" that terraform lacks, and that follow from its own with the two cases added. */
export function stricterConstraints(theirs: string[], ours: string[], stateBefore, renames: Map<string, string>) {
  const hasReason = reasonsIn(stateBefore, renames);
  const halves = (line: string) => line.split(" after ") as [string, string];
  const extra = ours.filter((line) => !theirs.includes(line));
  const accepted = [...theirs.map(halves), ...extra.map(halves).filter((pair) => hasReason(...pair))];
  return extra.filter((line) => {
    const [waiter, awaited] = halves(line);
    const reached = new Set([waiter]);
    for (const step of reached) for (const [from, to] of accepted) if (from === step) reached.add(to);
    return reached.has(awaited);
  });
}
