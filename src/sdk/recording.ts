/** What a TypeScript program leaves behind: plain data that crosses between processes and goes into a saved plan. */

/** A place in the bundle. Both count from 1. */
export type RecordedPosition = readonly [line: number, column: number];

/** Where something was declared: a place in the bundle, or a file's export. */
export type Site = RecordedPosition | { readonly file: string; readonly name: string };

/** The components and scopes around a declaration, outermost first, and the calls that led to the innermost. */
export interface Within {
  readonly names: readonly string[];
  readonly calls: readonly RecordedPosition[];
}

/** An attribute's name, or `[key]`. */
export type TermStep = string | readonly [key: string | number];

export type TermMembers = readonly (readonly [name: string, term: Term])[];

/** What a splat applies to each element. */
export type SplatStep = TermStep | { readonly key: Term } | { readonly each: readonly SplatStep[] };

export type Operator = "||" | "&&" | "==" | "!=" | "<" | "<=" | ">" | ">=" | "+" | "-" | "*" | "/" | "%";

/** Without a `site`, it is where the term or block around it is. */
export type Term = TermShape & { readonly site?: RecordedPosition };

type TermShape =
  | { readonly kind: "constant"; readonly value: string | number | boolean | null }
  /** A number that no double holds, in decimal. */
  | { readonly kind: "integer"; readonly digits: string }
  | { readonly kind: "list" | "template"; readonly items: readonly Term[] }
  | { readonly kind: "object"; readonly members: TermMembers; readonly keysAreAddresses?: boolean }
  /** `start` is an address in HCL's syntax. `repetition` says whose key, value or index that is. */
  | {
      readonly kind: "address";
      readonly start: string;
      readonly steps: readonly TermStep[];
      readonly repetition?: number;
    }
  | { readonly kind: "access"; readonly source: Term; readonly steps: readonly TermStep[] }
  | { readonly kind: "lookup"; readonly source: Term; readonly key: Term }
  | { readonly kind: "call"; readonly name: string; readonly args: readonly Term[] }
  /** As the last argument of a call, its elements. */
  | { readonly kind: "spread"; readonly source: Term }
  | { readonly kind: "operation"; readonly operator: Operator; readonly operands: readonly Term[] }
  | { readonly kind: "unary"; readonly operator: "!" | "-"; readonly operand: Term }
  | { readonly kind: "conditional"; readonly condition: Term; readonly whenTrue: Term; readonly whenFalse: Term }
  | { readonly kind: "entries"; readonly entries: readonly (readonly [key: Term, value: Term])[] }
  | {
      readonly kind: "for";
      readonly keyName?: string;
      readonly valueName: string;
      readonly collection: Term;
      readonly key?: Term;
      readonly value: Term;
      readonly condition?: Term;
      readonly grouped?: boolean;
    }
  | { readonly kind: "splat"; readonly source: Term; readonly each: readonly SplatStep[] }
  | { readonly kind: "dynamic"; readonly iterator: string; readonly collection: Term; readonly content: TermMembers }
  /** An argument that is converted by HCL's rules. */
  | { readonly kind: "loose"; readonly source: Term }
  | { readonly kind: "callback"; readonly id: number; readonly input: Term }
  /** `source ?? otherwise`. Without `otherwise`, null is an error. */
  | { readonly kind: "fallback"; readonly source: Term; readonly otherwise?: Term }
  /** An error, unless `source` is what the program took it to be. */
  | { readonly kind: "assumed"; readonly source: Term; readonly json: string }
  /** What `body` is for each key of a `for_each`, or each index of a `count`. */
  | {
      readonly kind: "per-key" | "per-index";
      readonly collection: Term;
      readonly body: Term;
      readonly condition?: Term;
    }
  /** The indices of a `count`. */
  | { readonly kind: "indices"; readonly source: Term }
  /** A collection as `for_each` takes it. */
  | { readonly kind: "instances"; readonly source: Term }
  /** A type constraint in HCL's syntax. */
  | { readonly kind: "type"; readonly text: string };

/** One block of the root module. */
export interface RecordedDeclaration {
  readonly type: string;
  readonly labels?: readonly string[];
  /** What the language itself reads, such as `depends_on`. */
  readonly settings?: TermMembers;
  readonly blocks?: readonly RecordedDeclaration[];
  /** What goes to the provider or the module. */
  readonly args?: TermMembers;
}

export interface Recording {
  readonly declarations: (RecordedDeclaration & { readonly site?: Site; readonly within?: Within })[];
  /** What the clock and `Math.random` gave, in order. */
  readonly readings: Readings;
  /** The variables that were read as plain values, as JSON. */
  readonly variables?: readonly (readonly [name: string, json: string])[];
}

export interface Readings {
  readonly times: number[];
  readonly randoms: number[];
}

/** What a component hands down and collects. The program as a whole is one that has no parent. */
export interface Component {
  readonly parent?: Component;
  /** As it is in addresses. */
  readonly name: string;
  /** The scopes between it and its parent. */
  readonly outerScopes?: readonly string[];
  /** The default configurations, by the provider's local name. */
  readonly providers: Map<string, unknown>;
  /** The scopes in which something has used a default configuration that is not the component's own. */
  readonly providerUses: Map<string, Set<string>>;
  /** In the program as a whole: the scope that configured each provider. */
  readonly scopedProviders?: Map<string, string>;
  readonly dependsOn: readonly unknown[];
  readonly preventDestroy?: boolean;
  readonly repeat?: object;
  /** The addresses of its blocks, and of those in the components inside it. */
  readonly members: string[];
}

/** The running program's side of a recording. Every copy of the SDK in the process finds the same one. */
export interface ProgramRecorder {
  readonly callbacks: ((input: never) => unknown)[];
  /** Throws once the program has ended. Gives the declaration's position among all of them. */
  declare(declaration: RecordedDeclaration | ((position: number) => RecordedDeclaration)): number;
  /** Where the program is now. Throws once it has ended. */
  site(): RecordedPosition | undefined;
  /** The value, as JSON, of a variable that the program has declared. */
  readVariable(name: string): string;
  /** By what each component returned. */
  readonly handles: WeakMap<object, Component>;
  component(): Component;
  inComponent<T>(name: string, component: Component, work: () => T): T;
  /** Those inside the innermost component. */
  scopes(): readonly string[];
  inScope<T>(name: string, work: () => T): T;
}

export const RECORDER = Symbol.for("tandem.recorder.1");
