/** How one resource type is addressed, read and written. This class follows the catalog; the overlay extends it. */
import { fail } from "../../base/diagnostics.ts";
import { at, scalarText, textAt, withAt } from "../../base/json-access.ts";
import type { JsonObject } from "../../base/json.ts";
import type { Value } from "../../values/value.ts";
import { failAt } from "../builtin.ts";
import { corrected, fieldsOfType } from "./catalog/fields.ts";
import type { Corrections, Field } from "./catalog/fields.ts";
import { misfit, Names, pathFor, segmentAfter } from "./catalog/names.ts";
import type { NameParts } from "./catalog/names.ts";
import type { ApiSpec, MethodSpec, ResourceSpec, SetterSpec } from "./catalog/specs.ts";
import { defaultParent } from "./default-parent.ts";
import { encodeMessage } from "./objects/codec.ts";
import { maskPath } from "./objects/differences.ts";
import type { Difference } from "./objects/differences.ts";
import { rewrite, unknownMembers } from "./objects/rewriting.ts";
import { usualStatus } from "./readiness.ts";
import type { Status } from "./readiness.ts";
import { groupBySetter, setterBody, setterFor } from "./setters.ts";
import type { GoogleRequest, Wire } from "./wire.ts";

/** What the protos do not say about a type. */
export interface Overlay extends Corrections {
  /** It never changes once made, so what the server shows of its arguments is only its own rewriting. */
  readonly frozen?: boolean;
  readonly defaultLocation?: string;
  /** The location `global` is addressed as the project itself. */
  readonly globalIsProject?: boolean;
  /** Each location has a host of its own. */
  readonly regionalHost?: boolean;
  /** Update masks must name leaves. */
  readonly leafMasks?: boolean;
  /** Dotted paths that an update copies from a fresh read, beside `etag` and `fingerprint`. */
  readonly guards?: readonly string[];
  /** More for the named setters to accept. */
  readonly accepts?: Readonly<Record<string, SetterSpec["accepts"]>>;
  /** A field that no known method changes is an error, where it would otherwise mean replacement. */
  readonly refusesReplacement?: boolean;
  /** Attributes that the general update accepts, and then ignores. */
  readonly ignoredByUpdate?: readonly string[];
  readonly timeoutMinutes?: number;
}

/** Where a create puts its resource. */
export interface Target {
  readonly parent: string;
  readonly id?: string;
  /** Undefined if the server chooses it. */
  readonly name?: string;
  /** A random word that finds a server-named resource again. */
  readonly marker?: string;
}

/** One request of an update. */
export interface UpdateStep {
  readonly method: MethodSpec;
  readonly differences: readonly Difference[];
  request(fresh: JsonObject): GoogleRequest;
}

export interface Updating {
  readonly name: string;
  readonly config: Value;
  readonly prior: Value;
  readonly differences: readonly Difference[];
  /** Local files are found from here. */
  readonly directory: string;
}

export class Driver {
  readonly type: string;
  readonly spec: ResourceSpec;
  readonly overlay: Overlay;
  readonly names: Names;
  readonly idAttribute: string;
  /** The attributes from which the name is made. */
  readonly nameAttributes: readonly string[];
  readonly fields: readonly Field[];
  readonly #byName: ReadonlyMap<string, Field>;

  constructor(type: string, api: ApiSpec, overlay: Overlay) {
    const spec = api.resources[type]!;
    const names = new Names(spec);
    this.type = type;
    this.spec = spec;
    this.overlay = overlay;
    this.names = names;
    this.idAttribute = `${spec.noun}_id`;
    const place = [
      names.parents.some(Boolean) && "parent",
      names.inProject && "project",
      names.scope,
      this.idAttribute,
    ];
    this.nameAttributes = place.filter((name) => typeof name === "string");

    this.fields = corrected(fieldsOfType(spec, api, this.nameAttributes), overlay);
    this.#byName = new Map(this.fields.map((field) => [field.name, field]));
  }

  field(name: string): Field | undefined {
    return this.#byName.get(name);
  }

  /** `given` holds the resource's own arguments, and `defaults` the provider's. */
  target(given: NameParts, defaults: NameParts): Target {
    const parent = given.parent ?? defaultParent(this, given, defaults);
    if (!this.names.isParent(parent)) misfit(parent, this.names.parents);
    const id = given[this.idAttribute];
    if (id === undefined) return { parent };
    const name = this.names.child(parent, id);
    if (id === "" || (id.includes("/") && !name)) {
      failAt(
        [this.idAttribute],
        "Invalid id",
        "It is the last part of the name, so it cannot be empty or hold a slash.",
      );
    }
    return { parent, id, name };
  }

  partsOf(name: string): NameParts {
    const { scope } = this.names;
    const location =
      scope && (segmentAfter(`${scope}s`, name) ?? (this.overlay.globalIsProject ? "global" : undefined));
    return {
      parent: this.names.parentOf(name),
      project: segmentAfter("projects", name),
      ...(scope && { [scope]: location }),
      [this.idAttribute]: name.split("/").at(-1),
    };
  }

  /** The name of the resource in a reply, with the project spelt as we spelt it. */
  nameIn(resource: JsonObject, { parent, id, name }: Target): string | undefined {
    const said = [textAt(resource, "name"), textAt(resource, "resourceName")].find((text) => this.names.isName(text));
    const saidId = said?.split("/").at(-1) ?? textAt(resource, this.spec.id.json ?? "name");
    if (name !== undefined && (said === undefined || saidId === id)) return name;
    const ours = saidId ? this.names.child(parent, saidId) : undefined;
    return said !== undefined && ours?.split("/").length !== said.split("/").length ? said : ours;
  }

  /** The name that a create's first reply gives, if it gives one. */
  nameInReply(reply: JsonObject, target: Target): string | undefined {
    if (!this.spec.create.operation) return this.nameIn(reply, target);
    return this.nameIn({ name: textAt(reply, "metadata.target") || textAt(reply, "metadata.name") }, target);
  }

  /** False where the resource is polled in place of the operation. */
  get followsOperations(): boolean {
    return true;
  }

  /** Whether `search` can find a resource by its target's marker. */
  get takesMarker(): boolean {
    return false;
  }

  /** Looks for that long before it concludes that there is none. */
  async search(_wire: Wire, _target: Target, _forMs: number): Promise<string | undefined> {
    return undefined;
  }

  /** A last check before a resource that was found under our name is taken for ours. */
  async mayBeOurs(_wire: Wire, _target: Target): Promise<boolean> {
    return true;
  }

  /** The configuration with its `derived` fields filled in. */
  async derive(config: Value, _directory: string): Promise<Value> {
    return config;
  }

  /** A reply without what Tandem itself added. */
  tidy(resource: JsonObject): JsonObject {
    return resource;
  }

  status(resource: JsonObject): Status {
    return usualStatus(this.fields, resource);
  }

  host(name: string): string {
    const location = this.overlay.regionalHost
      ? (segmentAfter("locations", name) ?? segmentAfter("regions", name))
      : undefined;
    if (location === undefined || location === "global") return this.spec.host;
    if (!/^[a-z0-9-]+$/.test(location)) fail("Invalid location", `${JSON.stringify(location)} is not the name of one.`);
    return `${location}-${this.spec.host}`;
  }

  protected request(method: MethodSpec, name: string): GoogleRequest {
    return { method: method.verb, host: this.host(name), path: pathFor(method, name) };
  }

  readRequest(name: string): GoogleRequest {
    return { ...this.request(this.spec.get, name), query: { view: this.spec.get.view } };
  }

  protected encode(config: Value): JsonObject {
    return encodeMessage(
      this.fields.filter(({ parameter }) => !parameter),
      config,
    );
  }

  /** The resource as the update is to leave it. */
  protected rewritten({ config, prior, differences }: Updating, fresh: JsonObject): JsonObject {
    const changed = differences.map(({ path }) => path);
    return rewrite(this.fields, { wanted: this.encode(config), fresh, prior, changed });
  }

  createRequest({ parent, id, name }: Target, config: Value, _directory: string): GoogleRequest {
    const { create } = this.spec;
    const { in: carrier, json = "name" } = this.spec.id;
    let resource = this.encode(config);
    let beside = encodeMessage(
      this.fields.filter(({ parameter }) => parameter),
      config,
    );
    if (carrier === "body" || carrier === "name") resource = withAt(resource, json, carrier === "body" ? id : name);
    if (carrier === "parameter") beside = { ...beside, [json]: id };
    const request = this.request(create, carrier === "path" ? name! : parent);
    if (create.flat)
      return { ...request, body: { ...beside, ...(create.wrap ? { [create.wrap]: resource } : resource) } };
    const query = Object.entries(beside).map(([key, one]) => [
      key,
      typeof one === "boolean" ? String(one) : scalarText(one),
    ]);
    return { ...request, query: Object.fromEntries(query) as GoogleRequest["query"], body: resource };
  }

  deleteRequest(method: NonNullable<ResourceSpec["delete"]>, name: string, fresh: JsonObject): GoogleRequest {
    return { ...this.request(method, name), query: { etag: (method.etag && textAt(fresh, "etag")) || undefined } };
  }

  canUpdate(difference: Difference): boolean {
    const ignored = this.overlay.ignoredByUpdate?.includes(String(difference.path[0]));
    return (this.spec.update !== undefined && !ignored) || setterFor(this, difference) !== undefined;
  }

  needsReplacement(difference: Difference): boolean {
    return (
      difference.fields.some(({ immutable }) => immutable) ||
      (!this.canUpdate(difference) && !this.overlay.refusesReplacement)
    );
  }

  /** Setters take one field at a time, as GKE insists. Whatever has no setter goes in one general update. */
  updateSteps(updating: Updating): UpdateStep[] {
    const { groups, rest } = groupBySetter(this, updating.differences);
    const steps = groups.map(({ use, differences }) => ({
      method: use.setter,
      differences,
      request: (fresh: JsonObject) => ({
        ...this.request(use.setter, updating.name),
        body: setterBody(use, this.rewritten(updating, fresh), fresh),
      }),
    }));
    const { update } = this.spec;
    if (!update || rest.length === 0) return steps;
    const request = (fresh: JsonObject): GoogleRequest =>
      this.updateRequest(update, { ...updating, differences: rest }, fresh);
    return [{ method: update, differences: rest, request }, ...steps];
  }

  protected updateRequest(
    update: NonNullable<ResourceSpec["update"]>,
    updating: Updating,
    fresh: JsonObject,
  ): GoogleRequest {
    const { name, differences } = updating;
    const paths = [
      ...new Set(differences.map((one) => (this.overlay.leafMasks ? maskPath(one) : one.fields[0]!.json))),
    ];
    const wanted = this.rewritten(updating, fresh);
    let resource: JsonObject;
    if (update.mask) resource = paths.reduce((body, path) => withAt(body, path, at(wanted, path)), {});
    else resource = this.unmaskedBody(updating, fresh);
    for (const guard of ["etag", "fingerprint", ...(this.overlay.guards ?? [])]) {
      if (at(fresh, guard) !== undefined && this.sendsGuard(guard))
        resource = withAt(resource, guard, at(fresh, guard));
    }
    const { in: carrier, json = "name" } = this.spec.id;
    resource =
      carrier === "body" ? withAt(resource, json, this.partsOf(name)[this.idAttribute]) : { ...resource, name };
    const mask = update.mask ? { [update.mask]: paths.join(",") } : {};
    const request = this.request(update, name);
    return update.wrap
      ? { ...request, body: { ...mask, [update.wrap]: resource } }
      : { ...request, query: mask, body: resource };
  }

  protected sendsGuard(_path: string): boolean {
    return true;
  }

  /** With no mask, the body replaces the resource: so it is the fresh one, with the configuration laid over it. */
  protected unmaskedBody(updating: Updating, fresh: JsonObject): JsonObject {
    const wanted = this.rewritten(updating, fresh);
    const changed = new Set(updating.differences.map(({ fields }) => fields[0]));
    const members = this.fields
      .filter(({ output, parameter, local }) => !output && !parameter && !local)
      .map((field) => [
        field.json,
        changed.has(field) ? wanted[field.json] : (fresh[field.json] ?? wanted[field.json]),
      ]);
    return { ...unknownMembers(this.fields, fresh), ...(Object.fromEntries(members) as JsonObject) };
  }
}
