// Writes one compressed file for each API, and an index that says which file holds each type.
import fs from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { readPackage, releasedFolders } from "./protos.js";
import { resourcesOf } from "./resources.js";

const FORMAT_VERSION = 1;

export function generate(protos, folder) {
  const apis = releasedFolders(protos)
    .map((source) => ({ file: source.split("/").slice(1).join("-"), ...resourcesOf(readPackage(protos, source)) }))
    .filter(({ resources }) => resources.length > 0);
  const all = apis.flatMap(({ resources }) => resources);
  const isUnique = (name, level) => all.filter(({ names }) => names[level] === name).length === 1;

  const types = {};
  for (const { file, resources, messages } of apis) {
    const specs = {};
    for (const { names, spec } of resources) {
      const name = names.find(isUnique) ?? names[0];
      if (types[name]) continue;
      [types[name], specs[name]] = [file, spec];
    }
    fs.writeFileSync(path.join(folder, `${file}.json.gz`), gzipSync(JSON.stringify({ resources: specs, messages })));
  }
  fs.writeFileSync(path.join(folder, "index.json"), JSON.stringify({ version: FORMAT_VERSION, types }));
}
