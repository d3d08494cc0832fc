/**
 * Hashes a callback together with everything that it has captured.
 *
 * A closure cannot be saved, so applying a saved plan runs the saved bundle again to get it back. That run may have read
 * another file or drawn another UUID. Comparing these hashes is how such a difference is noticed and refused.
 *
 * A function from a package counts by its source alone: what it keeps privately is not seen.
 */
import { createHash } from "node:crypto";
import { Session } from "node:inspector";
import type { Runtime } from "node:inspector";
import { types } from "node:util";
import { isPlainObject } from "../api/references.ts";

type Named = readonly [name: string, value: unknown];

/** Leaves out most names of properties, which follow a single dot. */
const IDENTIFIER = /(?<!(?<!\.|globalThis)\.|[\p{ID_Continue}$])[\p{ID_Start}_$][\p{ID_Continue}$]*/gu;
const ENVIRONMENT_READ = /\benv(?:\.|\[")(\w+)/g;
const ARROW = /^(async\s*)?(\(|[\w$]+\s*=>)/;
/** Followed by another word, it is prose in a string. */
const THIS = /\bthis\b(?! (?!in\b|instanceof\b)\w)/;
const HELD_SLOTS = /^(#|\[\[(Bound|Target|Handler|Entries|Primitive|PromiseResult))/;

/** Reads what the language hides: a function's scopes, private fields, bound arguments. Only in this process. */
class Inspector {
  readonly #session = new Session();
  readonly #box: { value?: unknown } = {};
  readonly #boxId: string;

  constructor() {
    this.#session.connect();
    Reflect.set(globalThis, "__tandemBox", this.#box);
    this.#boxId = this.#post<{ result: Runtime.RemoteObject }>("evaluate", {
      expression: "__tandemBox",
    }).result.objectId!;
  }

  slots(value: object, wanted: RegExp): Named[] {
    this.#box.value = value;
    const { objectId } = this.#onBox("function () { return this.value }");
    type Slots = readonly Runtime.InternalPropertyDescriptor[] | undefined;
    const found = this.#post<Record<string, Slots>>("getProperties", { objectId, ownProperties: true });
    return [...(found.internalProperties ?? []), ...(found.privateProperties ?? [])]
      .filter(({ name }) => wanted.test(name))
      .map(({ name, value: remote }) => {
        this.#onBox(
          "function (value) { this.value = value }",
          remote?.objectId ? { objectId: remote.objectId } : { ...remote },
        );
        return [name, this.#box.value];
      });
  }

  #onBox(functionDeclaration: string, ...given: object[]): Runtime.RemoteObject {
    const request = { objectId: this.#boxId, functionDeclaration, arguments: given };
    return this.#post<{ result: Runtime.RemoteObject }>("callFunctionOn", request).result;
  }

  /** A session with its own thread answers before `post` returns. */
  #post<T>(method: string, params: object): T {
    let outcome: [Error | null, unknown] | undefined;
    this.#session.post(`Runtime.${method}`, params, (failure, answer) => (outcome = [failure, answer]));
    if (!outcome || outcome[0]) throw new Error(`Cannot inspect a callback: ${outcome?.[0]?.message ?? "no answer"}`);
    return outcome[1] as T;
  }
}

function ownMembers(value: object): Named[] {
  return Object.entries(Object.getOwnPropertyDescriptors(value)).map(([name, property]) => [
    name,
    // oxlint-disable-next-line typescript/unbound-method -- a getter is hashed, never called
    "value" in property ? property.value : property.get,
  ]);
}

/** Null for a callback that depends on the `this` of an arrow function, which not even the inspector shows. */
export function fingerprints(callbacks: readonly object[], bundle: string): (string | null)[] {
  const inspector = new Inspector();
  const isOurs = new Map<string, boolean>();
  const opaque = new Set<object>();

  function ofFunction(fn: object): Named[] {
    const source = Function.prototype.toString.call(fn);
    if (!isOurs.has(source)) isOurs.set(source, bundle.includes(source));
    if (!isOurs.get(source)) return [["source", source], ...inspector.slots(fn, HELD_SLOTS)];
    if (ARROW.test(source) && THIS.test(source)) opaque.add(fn);
    const scopes = inspector.slots(fn, /^\[\[Scopes/)[0]?.[1] as
      ArrayLike<{ object: Record<string, unknown> }> | undefined;
    // The last scope is the global one.
    const around = Array.from(scopes ?? [], ({ object }) => object).slice(0, -1);
    const captured = [...new Set(source.match(IDENTIFIER))].flatMap((name): Named[] => {
      const holder = around.find((scope) => Object.hasOwn(scope, name));
      // Of the globals, only those that a program has assigned are enumerable values.
      const global = Object.getOwnPropertyDescriptor(globalThis, name);
      return holder ? [[name, holder[name]]] : global?.enumerable ? [[name, global.value]] : [];
    });
    const environment = Array.from(source.matchAll(ENVIRONMENT_READ), ([, name]): Named => [name!, process.env[name!]]);
    return [["source", source], ...captured, ...environment, ["parent", Object.getPrototypeOf(fn)], ...ownMembers(fn)];
  }

  function partsOf(value: object): Named[] {
    if (value === globalThis || value === process) return [];
    if (types.isProxy(value)) return inspector.slots(value, HELD_SLOTS);
    if (typeof value === "function") return ofFunction(value);
    if (Array.isArray(value) || isPlainObject(value)) return ownMembers(value);
    if (types.isDate(value)) return [["time", value.getTime()]];
    if (types.isRegExp(value)) return [["pattern", String(value)]];
    if (types.isMap(value) || types.isSet(value)) return [["entries", [...value]]];
    if (types.isAnyArrayBuffer(value)) return [["bytes", Buffer.from(value).toString("base64")]];
    if (ArrayBuffer.isView(value))
      return [["bytes", Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("base64")]];
    return [["prototype", Object.getPrototypeOf(value)], ...ownMembers(value), ...inspector.slots(value, HELD_SLOTS)];
  }

  const known = new Map<object, readonly Named[]>();
  return callbacks.map((callback) => {
    const hash = createHash("sha256");
    const seen = new Map<object, number>([[callback, 0]]);
    // The map grows while it is walked, which visits everything reachable without recursion.
    for (const holder of seen.keys()) {
      if (!known.has(holder)) known.set(holder, partsOf(holder));
      if (opaque.has(holder)) return null;
      for (const [name, value] of known.get(holder)!) {
        const isObject = Object(value) === value;
        if (isObject && !seen.has(value as object)) seen.set(value as object, seen.size);
        hash.update(JSON.stringify([name, typeof value, isObject ? seen.get(value as object) : String(value)]));
      }
      hash.update("\n");
    }
    return hash.digest("base64");
  });
}
