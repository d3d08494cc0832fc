/** Terraform's built-in functions, for references. */
import type { Term } from "../recording.ts";
import { expression, inPlace } from "./recorder.ts";
import { namespace } from "./references.ts";
import type { Ref, Untyped } from "./types.ts";

// prettier-ignore
const BY_RESULT = {
  string: [
    "abspath", "base64decode", "base64encode", "base64gunzip", "base64gzip", "base64sha256", "base64sha512", "basename",
    "bcrypt", "chomp", "cidrhost", "cidrnetmask", "cidrsubnet", "dirname", "file", "filebase64", "filebase64sha256",
    "filebase64sha512", "filemd5", "filesha1", "filesha256", "filesha512", "format", "formatdate", "indent", "join",
    "jsonencode", "lower", "md5", "pathexpand", "plantimestamp", "replace", "rsadecrypt", "sha1", "sha256", "sha512",
    "strrev", "substr", "templatestring", "textdecodebase64", "textencodebase64", "timeadd", "timestamp", "title",
    "tostring", "trim", "trimprefix", "trimspace", "trimsuffix", "upper", "urldecode", "urlencode", "uuid", "uuidv5",
    "yamlencode",
  ],
  number: [
    "abs", "ceil", "floor", "index", "length", "log", "max", "min", "parseint", "pow", "signum", "sum", "timecmp",
    "tonumber",
  ],
  bool: [
    "alltrue", "anytrue", "can", "cidrcontains", "contains", "endswith", "fileexists", "issensitive", "startswith",
    "strcontains", "tobool",
  ],
  strings: ["cidrsubnets", "compact", "fileset", "formatlist", "keys", "sort", "split"],
  numbers: ["range"],
  other: [
    "chunklist", "coalesce", "coalescelist", "concat", "csvdecode", "distinct", "element", "ephemeralasnull", "flatten",
    "jsondecode", "lookup", "matchkeys", "merge", "nonsensitive", "one", "regex", "regexall", "reverse", "sensitive",
    "setintersection", "setproduct", "setsubtract", "setunion", "slice", "templatefile", "tolist", "tomap", "toset",
    "transpose", "try", "values", "yamldecode", "zipmap",
  ],
} as const;

export type ResultKind = keyof typeof BY_RESULT;

/** Undefined if `fn` has no such function. */
export function resultKind(name: string): ResultKind | undefined {
  return (Object.keys(BY_RESULT) as ResultKind[]).find((kind) => BY_RESULT[kind].some((known) => known === name));
}

type Returning<Kind extends ResultKind, Result> = {
  readonly [Name in (typeof BY_RESULT)[Kind][number]]: (...args: readonly unknown[]) => Result;
};

export type Functions = Returning<"string", Ref<string>> &
  Returning<"number", Ref<number>> &
  Returning<"bool", Ref<boolean>> &
  Returning<"strings", Ref<string[]>> &
  Returning<"numbers", Ref<number[]>> &
  Returning<"other", Untyped> & {
    /** `type` is a type constraint, such as `"list(string)"`. */
    readonly convert: (value: unknown, type: string) => Untyped;
  };

export function functionCall(name: string, ...given: readonly unknown[]): never {
  return expression(name, (encoder) => {
    const args = encoder.terms(given);
    const typed = (arg: Term, i: number): Term => (i === 1 ? { kind: "type", text: String(given[1]) } : arg);
    return { kind: "call", name, args: name === "convert" ? args.map(typed) : args };
  });
}

/** Terraform's functions, by their own names: `fn.cidrsubnet(network.cidr, 8, 1)`, `fn.try(server.tags.Name, "none")`. */
export const fn: Functions = namespace({}, (name) => functionCall.bind(undefined, name)) as Functions;

/** As the last argument of a function, gives it the elements of a list, as `...` does. */
export function spread(list: unknown): Untyped {
  return inPlace("spread", (encoder) => ({ kind: "spread", source: encoder.term(list, "The list") }));
}
