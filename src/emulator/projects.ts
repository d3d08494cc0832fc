/** Every project exists. Some APIs name one by its number, which here follows from its id. */
import { createHash } from "node:crypto";
import type { FrontEnd } from "./core/front-end.ts";
import { jsonReply } from "./core/messages.ts";

export class Projects {
  readonly #idByNumber = new Map<string, string>();

  constructor(frontEnd: FrontEnd) {
    frontEnd.api("compute")("GET /compute/{version}/projects/{project}", (_, { project }) =>
      jsonReply({ kind: "compute#project", id: this.number(project), name: this.id(project) }),
    );
  }

  number(project: string): string {
    if (/^\d+$/.test(project)) return project;
    const number = String(100_000_000_000 + createHash("sha256").update(project).digest().readUInt32BE());
    this.#idByNumber.set(number, project);
    return number;
  }

  id(project: string): string {
    return this.#idByNumber.get(project) ?? project;
  }
}
