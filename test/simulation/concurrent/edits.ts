// Draws a configuration, and the edits that lead from one commit to the next.
import type { World } from "../world/world.ts";
import { Commit, MAX_SIZE, type Part, type Reference, type Result } from "./commit.ts";

const sometimes = <T>(world: World, chance: number, draw: () => T) => (world.chance(chance) ? draw() : undefined);

function drawReference(world: World, parts: readonly Part[], forms: readonly Reference["form"][]): Reference {
  const { name: to, nested } = world.pick(parts);
  const form = world.pick(forms);
  const through = world.pick([undefined, undefined, undefined, "local", "module"] as const);
  if (form === "both") return { to, form, and: world.pick(parts).name, through };
  const attribute = world.pick(["value", "value", "value", "input", "id"] as const);
  // Behind a module's output, a data source would be read before the change that it should wait for.
  const looksUp = form === "first" && !nested && world.chance(0.25);
  return { to, form, attribute, through: looksUp ? "data" : through };
}

const drawInput = (world: World, earlier: readonly Part[]) =>
  drawReference(world, earlier, ["first", "first", "first", "all", "same", "both"]);

function drawPart(world: World, earlier: readonly Part[], density: number): Part {
  const name = String.fromCharCode(97 + earlier.length);
  const repeat = world.pick([undefined, undefined, "count", "for_each"] as const);
  const nested = world.chance(0.2);
  const spread = nested && repeat !== undefined && world.chance(0.5);
  const shape = { name, repeat, size: repeat && world.between(1, 2), nested, spread, guarded: world.chance(0.15) };
  if (earlier.length === 0) return shape;
  const other = () => world.pick(earlier).name;
  const sizeFrom = () => ({ to: other(), by: world.pick(["value", "length"] as const) });
  return {
    ...shape,
    absent: world.chance(0.25),
    createFirst: world.chance(0.15),
    far: !shape.nested && world.chance(density / 5),
    input: sometimes(world, density, () => drawInput(world, earlier)),
    parent: sometimes(world, density / 4, other),
    after: sometimes(world, density / 4, other),
    sizeFrom: repeat && sometimes(world, density / 2, sizeFrom),
  };
}

function drawResult(world: World, name: string, parts: readonly Part[]): Result {
  const read = () => drawReference(world, parts, ["first", "first", "all", "both"]);
  return { name, absent: world.chance(0.2), reads: Array.from({ length: world.pick([1, 2, 2]) }, read) };
}

export function drawCommit(world: World) {
  const density = world.pick([0.15, 0.5, 0.8]);
  const parts: Part[] = [];
  for (let count = world.between(3, 6); count > 0; count--) parts.push(drawPart(world, parts, density));
  const names = ["output.o", "output.p", "check.k"].filter(() => world.chance(0.6));
  return new Commit(
    parts,
    names.map((name) => drawResult(world, name, parts)),
  );
}

function editResult(world: World, commit: Commit, { name, absent, salt }: Result) {
  const edits = [{ absent: !absent }, { salt: `${salt ?? ""}x` }, drawResult(world, name, commit.allParts)];
  return commit.with(name, world.pick(edits));
}

/** Gives the new commit, and the part that was edited. */
export function edit(world: World, commit: Commit): [Commit, Part] {
  // Left to chance, two runs would seldom change the two halves of one such reference.
  const references = [...commit.parts.map(({ input }) => input), ...commit.results.flatMap(({ reads }) => reads)];
  const halves = references.flatMap((one) => (one?.and && one.and !== one.to ? [one.to, one.and] : []));
  if (halves.length > 0 && world.chance(0.4)) {
    const half = commit.part(world.pick(halves));
    return [commit.with(half.name, { values: "100" }), half];
  }
  const part = world.pick(commit.allParts);
  const { name, values = "000", repeat, size = 1 } = part;
  if (commit.allResults.length > 0 && world.chance(0.15))
    commit = editResult(world, commit, world.pick(commit.allResults));
  if (part.absent) return [commit.with(name, { absent: false }), part];
  const earlier = commit.allParts.slice(0, commit.allParts.indexOf(part));
  const index = world.between(0, size - 1);
  const digit = (Number(values[index]) + world.between(1, 2)) % 3;
  const update = { values: `${values.slice(0, index)}${digit}${values.slice(index + 1)}` };
  const others: Partial<Part>[] = [
    { generation: 1 - (part.generation ?? 0) },
    repeat ? { size: world.between(1, MAX_SIZE) } : update,
    earlier.length > 0 ? { absent: true } : update,
    earlier.length > 0 ? { input: sometimes(world, 0.8, () => drawInput(world, earlier)) } : update,
    !part.nested && world.chance(0.5) ? { renamed: true } : update,
  ];
  return [commit.with(name, world.chance(0.5) ? update : world.pick(others)), part];
}
