// Draws expressions of HCL from a seed. Most are well typed, and the rest show that errors carry over too.
import { quoteHcl } from "../../src/base/text.ts";
import { seededRandom } from "../support/virtual-clock.ts";

/** What the expressions refer to: values that are typed, untyped, null, sensitive and unknown. */
export const DECLARATIONS = `
variable "text" {
  type    = string
  default = "7"
}
variable "nothing" {
  type    = string
  default = null
}
variable "secret" {
  type      = list(string)
  default   = ["s", "t"]
  sensitive = true
}
variable "sizes" {
  type    = map(number)
  default = { a = 1, then = 2, "0" = 3 }
}
variable "tags" {
  type    = set(string)
  default = ["b", "a"]
}
variable "rows" {
  type    = list(object({ a = string, b = optional(list(number), [1]) }))
  default = [{ a = "x" }, { a = "y", b = [] }]
}
variable "loose" { default = { a = [1, "b"], length = true } }
resource "terraform_data" "one" { input = "in" }
resource "terraform_data" "many" { count = 2 }
resource "terraform_data" "keyed" { for_each = var.sizes }
locals { flag = true }
`;

const TEXTS = [
  "",
  "a",
  "7",
  "true",
  "${x}",
  "%{y}",
  "`",
  "\\",
  "$",
  "{",
  "a\nb",
  "\r\n",
  "\u2028",
  "\0",
  "é",
  "😀",
  '"',
  "*/",
];
const KEYS = ["a", "b", "then", "length", "__proto__", "constructor", "toString", "0", "01", "1e0", "a-b", "id"];
const NUMBERS = ["0", "1", "2", "-1", "-0", "0.1", "1.5", "1e3", "1e30", "9007199254740993", "0.30000000000000000001"];
const NAMES = ["x", "k", "class", "text", "self", "a-b", "fn"];

export function expressionDraws(seed: number) {
  const random = seededRandom(seed);
  const pick = <T>(items: readonly T[]): T => items[Math.floor(random() * items.length)];
  const some = (make) => Array.from({ length: Math.floor(random() * 4) }, make);
  const bound: string[] = [];

  function within(body: (header: string) => string, depth: number) {
    const [key, value] = [`${pick(NAMES)}_`, pick(NAMES)];
    const names = random() < 0.5 ? [key, value] : [value];
    const header = `for ${names.join(", ")} in ${draw(pick(["list", "map"]), depth)}`;
    bound.push(...names);
    const text = body(header);
    bound.length -= names.length;
    return text;
  }

  const LEAVES = {
    string: () => pick([quoteHcl(pick(TEXTS)), "var.text", "var.secret[0]", "terraform_data.one.id", "var.rows[1].a"]),
    number: () => pick([pick(NUMBERS), pick(NUMBERS), "var.sizes.a", "var.sizes.then", "var.text"]),
    bool: () => pick(["true", "false", "local.flag", '"true"', "var.loose.length"]),
    list: () => pick(["[]", "var.secret", "var.tags", "var.rows", "var.loose.a", "terraform_data.many[*].id"]),
    map: () => pick(["{}", "var.sizes", "var.loose", "var.rows[0]", "terraform_data.keyed"]),
  };

  const BRANCHES: Record<string, ((d: number) => string)[]> = {
    string: [
      (d) =>
        `"${some(() => (random() < 0.5 ? quoteHcl(pick(TEXTS)).slice(1, -1) : ` \${${draw("string", d)}}`)).join(" ")}"`,
      (d) => `"%{ if ${draw("bool", d)} }\${${draw("number", d)}}%{ else } no %{~ endif }"`,
      (d) => within((header) => `"%{ ${header} }<\${${draw("string", d)}}>%{ endfor }"`, d),
      (d) => `(<<-END\n    a \${${draw("string", d)}} \\n\n      \`$\${b}\n    END\n)`,
      (d) => `${pick(["upper", "tostring", "sensitive", "core::md5"])}(${draw("string", d)})`,
      () => `try(${pick(["(terraform_data.one.id).b", 'terraform_data.one.input["b"]'])}, "none")`,
      (d) => `jsonencode(${draw("any", d)})`,
    ],
    number: [
      (d) =>
        [draw("number", d), ...some(() => pick([`${pick(["+", "-", "*"])} ${draw("number", d)}`, "/ 3", "% 7"]))].join(
          " ",
        ),
      (d) => `-(${draw("number", d)})`,
      (d) => `length(${draw("list", d)})`,
      (d) => `max(0, [${draw("number", d)}]...)`,
    ],
    bool: [
      (d) => [draw("bool", d), ...some(() => `${pick(["&&", "||", "==", "!="])} ${draw("bool", d)}`)].join(" "),
      (d) => `(${draw("number", d)} ${pick(["<", "<=", ">", ">="])} ${draw("number", d)})`,
      (d) => `((${draw("any", d)}) == ${pick(["null", "var.nothing", "[]"])})`,
      (d) => `!(${draw("bool", d)})`,
      (d) => `can(${draw("any", d)})`,
    ],
    list: [
      (d) => `[${some(() => draw("any", d)).join(", ")}]`,
      (d) => within((header) => `[${header} : ${draw("any", d)}${random() < 0.5 ? ` if ${draw("bool", d)}` : ""}]`, d),
      (d) =>
        `(${draw("any", d)})${pick(["[*]", "[*].a", ".*.b", "[*].b[0]", "[*].b[*]", '[*]["a"]', "[*][var.text]"])}`,
      (d) => `${pick(["toset", "tolist", "flatten"])}(${draw("list", d)})`,
      (d) => `convert(${draw("list", d)}, list(string))`,
    ],
    map: [
      (d) =>
        `{ ${some(() => `${random() < 0.8 ? quoteHcl(pick(KEYS)) : `(${draw("string", d)})`} = ${draw("any", d)}`).join(", ")} }`,
      (d) => within((header) => `{ ${header} : ${draw("string", d)} => (${draw("any", d)})${pick(["", "..."])} }`, d),
      (d) => `merge(${draw("map", d)}, ${draw("map", d)})`,
    ],
  };

  function draw(wanted: string, depth: number): string {
    const type = wanted === "any" || random() < 0.03 ? pick(Object.keys(LEAVES)) : wanted;
    const roll = random();
    if (bound.length > 0 && roll < 0.25) return pick(bound);
    if (depth === 0) return random() < 0.03 ? pick(["null", "var.nothing"]) : LEAVES[type]();
    const inner = (of = type) => draw(of, depth - 1);
    if (roll < 0.75) return pick(BRANCHES[type])(depth - 1);
    if (roll < 0.85) return `(${inner("bool")} ? ${inner()} : ${inner()})`;
    const step = pick([
      `[${quoteHcl(pick(KEYS))}]`,
      `.${pick(KEYS.slice(0, 6))}`,
      "[0]",
      ".1",
      `[${inner(pick(["string", "number"]))}]`,
    ]);
    return `try((${inner(pick(["list", "map"]))})${step}, ${inner()})`;
  }

  return () => draw("any", 1 + Math.floor(random() * 3));
}
