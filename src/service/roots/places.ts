/** Finds the roots that keep their state in a place. */
import { append } from "../../base/collections.ts";
import type { StatePlace } from "../../state/backends/place.ts";

/**
 * Two places with one container and name are the `same` if their servers are given alike, and `apart` if a setting
 * differs. Where only one of them gives a setting, it is `unclear`.
 */
export function compareServers(a: StatePlace, b: StatePlace): "same" | "apart" | "unclear" {
  const differing = Object.keys({ ...a.server, ...b.server }).filter((name) => a.server[name] !== b.server[name]);
  if (differing.length === 0) return "same";
  return differing.some((name) => a.server[name] && b.server[name]) ? "apart" : "unclear";
}

type Placed<T> = T & { readonly place: StatePlace };

export class PlaceIndex<T extends { readonly place?: StatePlace }> {
  readonly #byContainer = new Map<string, Placed<T>[]>();
  readonly #byName = new Map<string, Placed<T>[]>();

  constructor(owners: readonly T[]) {
    for (const owner of owners.filter((one): one is Placed<T> => one.place !== undefined)) {
      const { kind, container, name } = owner.place;
      append(this.#byContainer, JSON.stringify([kind, container, name]), owner);
      append(this.#byName, JSON.stringify([kind, name]), owner);
    }
  }

  /** On any server. */
  at({ kind, container, name }: StatePlace): readonly Placed<T>[] {
    return this.#byContainer.get(JSON.stringify([kind, container, name])) ?? [];
  }

  /** In any container. */
  named({ kind, name }: StatePlace): readonly Placed<T>[] {
    return this.#byName.get(JSON.stringify([kind, name])) ?? [];
  }
}
