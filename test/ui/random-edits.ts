// Seeded pairs of HCL expressions, the second a small edit of the first.
import { seededRandom } from "../support/virtual-clock.ts";

type Node =
  | { kind: "leaf"; text: string }
  | { kind: "list"; items: Node[] }
  | { kind: "object"; members: [string, Node][] }
  | { kind: "call"; name: string; argument: Node };

const WORDS = ['"a"', '"b"', '"c"', '"d"', '""', '"é\\t\\"x\\""'];
const LINES = ['"one\\ntwo\\nthree\\n"', '"one\\n2\\nthree"', '"  one\\n\\nthree\\nfour\\n"', '"one\\n"'];
const OTHERS = ["1", "2.5", "true", "null", '"[1, 2]"', '"[1,2]"', '"{}"', '"{no"'];
const KEYS = ["id", "name", "tags", "k", "longer", '"a b"', '"é"'];

export function randomEdits(seed: number, count: number, unknown: string): [string, string][] {
  const random = seededRandom(seed);
  const pick = <T>(items: readonly T[]) => items[Math.floor(random() * items.length)]!;
  const upTo = <T>(most, make: () => T) => Array.from({ length: Math.floor(random() * (most + 1)) }, make);

  function create(depth): Node {
    const roll = depth === 0 ? 0 : random();
    if (roll < 0.25) return { kind: "leaf", text: pick(pick([WORDS, WORDS, LINES, OTHERS])) };
    if (roll < 0.5) return { kind: "list", items: upTo(6, () => create(random() < 0.5 ? 0 : depth - 1)) };
    if (roll < 0.8) return { kind: "object", members: upTo(4, () => [pick(KEYS), create(depth - 1)]) };
    return { kind: "call", name: pick(["jsonencode", "jsonencode", "sensitive"]), argument: create(depth - 1) };
  }

  function edit(node: Node): Node {
    const roll = random();
    if (roll < 0.1) return create(1);
    if (roll < 0.13) return { kind: "leaf", text: unknown };
    if (roll < 0.16) return { kind: "call", name: "sensitive", argument: node };
    const sometimes = (child) => (random() < 0.35 ? edit(child) : child);
    switch (node.kind) {
      case "leaf":
        return create(0);
      case "call":
        return roll < 0.3 ? node.argument : { ...node, argument: edit(node.argument) };
      case "list": {
        if (roll < 0.25) return { ...node, items: node.items.toReversed() };
        const items = node.items.flatMap((item) => (random() < 0.15 ? upTo(2, () => create(1)) : sometimes(item)));
        return { ...node, items };
      }
      case "object": {
        const kept = node.members.filter(() => random() < 0.8).map(([key, value]) => [key, sometimes(value)]);
        return { ...node, members: [...kept, ...upTo(1, () => [pick(KEYS), create(1)])] as [string, Node][] };
      }
    }
  }

  function spell(node: Node): string {
    if (node.kind === "leaf") return node.text;
    if (node.kind === "call") return `${node.name}(${spell(node.argument)})`;
    if (node.kind === "list") return `[${node.items.map(spell).join(", ")}]`;
    return `{ ${Array.from(new Map(node.members), ([key, value]) => `${key} = ${spell(value)}`).join(", ")} }`;
  }

  return Array.from({ length: count }, () => create(3)).map((node) => [spell(node), spell(edit(node))]);
}
