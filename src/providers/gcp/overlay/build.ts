/**
 * A Cloud Build build. Its operation's name has no region, so polling that gives 404 while a regional build runs:
 * the build itself is polled. Every POST starts another build, so each carries a tag by which it can be found again.
 */
import { error } from "../../../base/diagnostics.ts";
import { listAt, objectAt, textAt } from "../../../base/json-access.ts";
import type { JsonObject } from "../../../base/json.ts";
import type { Value } from "../../../values/value.ts";
import { Driver } from "../driver.ts";
import type { Target } from "../driver.ts";
import { enumAt, READY } from "../readiness.ts";
import type { Status } from "../readiness.ts";
import { ReadRefused } from "../wire.ts";
import type { GoogleRequest, Wire } from "../wire.ts";

const UNFINISHED = ["", "STATUS_UNKNOWN", "PENDING", "QUEUED", "WORKING"];
const MARKER_TAG = /^tandem-[0-9a-f]{24}$/;
const MAX_SEARCH_PAGES = 20;

const tagFor = ({ marker }: Target): string => `tandem-${marker}`;

export class BuildDriver extends Driver {
  override get followsOperations(): boolean {
    return false;
  }

  override get takesMarker(): boolean {
    return true;
  }

  override createRequest(target: Target, config: Value, directory: string): GoogleRequest {
    const request = super.createRequest(target, config, directory);
    return { ...request, body: { ...request.body, tags: [...listAt(request.body, "tags"), tagFor(target)] } };
  }

  override nameInReply(reply: JsonObject, { parent }: Target): string | undefined {
    return this.#nameOf(objectAt(reply, "metadata.build"), parent);
  }

  #nameOf(build: JsonObject, parent: string): string | undefined {
    const id = textAt(build, "id") || textAt(build, "name").split("/").at(-1);
    return id ? this.names.child(parent, id) : undefined;
  }

  override search(wire: Wire, target: Target, forMs: number): Promise<string | undefined> {
    const { clock } = wire.connection;
    const until = clock.elapsed() + forMs;
    return wire.poll(`a build with the tag ${tagFor(target)}`, async () => {
      const isLast = clock.elapsed() >= until;
      // A miss leads to another build, so the last word does not rest on the server's filter.
      const filter = isLast ? undefined : `tags="${tagFor(target)}"`;
      const build = await this.#tagged(wire, target, filter).catch((thrown: unknown) => {
        if (filter && thrown instanceof ReadRefused) return this.#tagged(wire, target, undefined);
        throw thrown;
      });
      if (build) return { result: this.#nameOf(build, target.parent) };
      return isLast ? { result: undefined } : { progress: "not listed yet" };
    });
  }

  async #tagged(wire: Wire, target: Target, filter: string | undefined): Promise<JsonObject | undefined> {
    const listing = { ...this.request(this.spec.create, target.parent), method: "GET" };
    let pageToken: string | undefined;
    for (let pages = 0; pages < MAX_SEARCH_PAGES; pages++) {
      const page = await wire.read({ ...listing, query: { filter, pageToken } }, true);
      if (!page) throw new ReadRefused([error(`Cannot read ${listing.path}`, "Listing the builds gives 404.")]);
      const build = listAt(page, "builds").find((one) => listAt(one, "tags").includes(tagFor(target)));
      pageToken = textAt(page, "nextPageToken");
      if (build || !pageToken) return build as JsonObject | undefined;
    }
    return undefined;
  }

  override tidy(build: JsonObject): JsonObject {
    const tags = listAt(build, "tags").filter((tag) => typeof tag !== "string" || !MARKER_TAG.test(tag));
    return { ...build, tags: tags.length > 0 ? tags : undefined };
  }

  override status(build: JsonObject): Status {
    const status = enumAt(this.fields, build, "status");
    if (status === "SUCCESS") return READY;
    if (UNFINISHED.includes(status))
      return { kind: "working", progress: status === "PENDING" ? "awaiting approval" : status };
    const log = textAt(build, "logUrl");
    const details = new Set([textAt(build, "failureInfo.detail"), textAt(build, "statusDetail"), log && `Log: ${log}`]);
    return {
      kind: "failed",
      reason: [`The build ended with status ${status}.`, ...details].filter(Boolean).join("\n"),
    };
  }
}
