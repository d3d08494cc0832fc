/** Every type by name. An API's file is read, and a schema built, only when one of its types is asked for. */
import type { BlockSchema, Catalog, ResourceSchema } from "../../../values/schema.ts";
import type { Driver } from "../driver.ts";
import { driverFor, HAND_WRITTEN } from "../overlay/index.ts";
import { dataBlock, resourceBlock } from "./schema.ts";
import { readApi, readIndex } from "./specs.ts";
import type { ApiSpec } from "./specs.ts";

export class Types {
  readonly managed = this.#schemas(resourceBlock);
  readonly data = this.#schemas(dataBlock);
  readonly #index = readIndex();
  readonly #apis = new Map<string, ApiSpec>();
  readonly #drivers = new Map<string, Driver>();

  names(): string[] {
    return [...this.#index.keys(), ...HAND_WRITTEN.keys()].sort();
  }

  driver(type: string): Driver | undefined {
    const known = this.#drivers.get(type);
    if (known) return known;
    const api = HAND_WRITTEN.get(type) ?? this.#generated(type);
    const driver = api && driverFor(type, api);
    if (driver) this.#drivers.set(type, driver);
    return driver;
  }

  #generated(type: string): ApiSpec | undefined {
    const file = this.#index.get(type);
    if (file === undefined) return undefined;
    if (!this.#apis.has(file)) this.#apis.set(file, readApi(file));
    return this.#apis.get(file);
  }

  #schemas(build: (driver: Driver) => BlockSchema): Catalog<ResourceSchema> {
    const built = new Map<string, ResourceSchema>();
    return {
      keys: () => this.names(),
      get: (type) => {
        const driver = built.has(type) ? undefined : this.driver(type);
        if (driver) built.set(type, { version: 0, block: build(driver) });
        return built.get(type);
      },
    };
  }
}
