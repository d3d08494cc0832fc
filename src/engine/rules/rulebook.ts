import { canonicalSource, type ProviderSource, providerType } from "../../base/address.ts";
import { ensure } from "../../base/collections.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import type { Value } from "../../values/value.ts";
import type { ConflictKey } from "../scheduling/key-table.ts";
import type { Lane } from "../scheduling/scheduler.ts";
import { AWS_RULES } from "./aws.ts";
import { AZURE_RULES } from "./azure.ts";
import { COMMON_RULES, STATE_ONLY_RULE } from "./common.ts";
import { GOOGLE_RULES } from "./google.ts";
import { POSTGRES_RULES } from "./postgres.ts";
import type { EngineSettings, KeyRule, ProviderRule, ResourceRule, RetryRule } from "./rule.ts";
import { UNIQUE_NAME_RULES } from "./unique-names.ts";

/** Everything that applies to one resource type of one provider. */
export interface TypeRules {
  readonly provider: Lane;
  readonly lanes: readonly Lane[];
  readonly keys: readonly KeyRule[];
  readonly retries: readonly RetryRule[];
  readonly repeatableCreate: ResourceRule["repeatableCreate"];
  readonly uniqueId: ResourceRule["uniqueId"];
}

function typeMatches(pattern: string, type: string): boolean {
  const [head, ...pieces] = pattern.split("*");
  const tail = pieces.pop();
  if (tail === undefined) return pattern === type;
  if (!type.startsWith(head!)) return false;
  let at = head!.length;
  for (const piece of pieces) {
    at = type.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return type.slice(at).endsWith(tail);
}

export class Rulebook {
  readonly #resources: readonly ResourceRule[];
  readonly #providers: readonly ProviderRule[];
  readonly #byType = new Map<ProviderSource, Map<string, TypeRules>>();

  constructor({ resources = [], providers = [], shippedRules = true }: EngineSettings) {
    const shipped = shippedRules
      ? [...GOOGLE_RULES, ...AZURE_RULES, ...AWS_RULES, ...POSTGRES_RULES, ...UNIQUE_NAME_RULES, ...COMMON_RULES]
      : [];
    this.#resources = [...resources, ...shipped, STATE_ONLY_RULE];
    this.#providers = providers;
  }

  forType(source: ProviderSource, type: string): TypeRules {
    const ofSource = ensure(this.#byType, source, () => new Map());
    return ensure(ofSource, type, () => this.#collect(canonicalSource(source), type));
  }

  #collect(source: ProviderSource, type: string): TypeRules {
    const rules = this.#resources.filter((rule) => rule.types.some((pattern) => typeMatches(pattern, type)));
    const providers = this.#providers.filter((rule) => `/${source}`.endsWith(`/${canonicalSource(rule.provider)}`));
    return {
      provider: {
        name: `provider ${providerType(source)}`,
        parallelism: providers.find((rule) => rule.parallelism !== undefined)?.parallelism,
        paceMs: providers.find((rule) => rule.paceMs !== undefined)?.paceMs,
      },
      lanes: rules
        .filter((rule) => rule.parallelism ?? rule.paceMs)
        .map(({ types, parallelism, paceMs }) => ({ name: types.join(", "), parallelism, paceMs })),
      keys: rules.flatMap((rule) => rule.keys ?? []),
      retries: [...providers, ...rules].flatMap((rule) => rule.retries ?? []),
      repeatableCreate: rules.find((rule) => rule.repeatableCreate)?.repeatableCreate,
      uniqueId: rules.find((rule) => rule.uniqueId)?.uniqueId,
    };
  }
}

/** The distinct keys of a change. One that is named both ways is exclusive. */
export function conflictKeys(rules: TypeRules, objects: readonly Value[], provider: Value): ConflictKey[] {
  const exclusiveByName = new Map<string, boolean>();
  for (const rule of rules.keys) {
    for (const object of objects) {
      const name = rule.name(object, provider);
      if (name !== undefined) exclusiveByName.set(name, exclusiveByName.get(name) || !rule.shared);
    }
  }
  return Array.from(exclusiveByName, ([name, exclusive]) => ({ name, exclusive }));
}

/** The rule that makes a failure worth another try. Every error in it must have one, or something permanent is wrong too. */
export function retryRuleFor(
  rules: TypeRules,
  diagnostics: readonly Diagnostic[],
  given: readonly Value[] = [],
): RetryRule | undefined {
  const matched = diagnostics
    .filter(({ severity }) => severity === "error")
    .map(({ summary, detail }) => rules.retries.filter((rule) => rule.matches(`${summary}\n${detail ?? ""}`, given)))
    .map((candidates) => candidates.find((rule) => rule.refusesCreate) ?? candidates[0]);
  if (matched.includes(undefined)) return undefined;
  return matched.find((rule) => !rule!.refusesCreate) ?? matched[0];
}
