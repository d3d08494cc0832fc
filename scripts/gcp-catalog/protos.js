// Reads Google's .proto files, each folder when it is first needed.
import fs from "node:fs";
import path from "node:path";
import protobuf from "protobufjs";

/** The folders of released API versions. Google Ads has no place in infrastructure. */
export function releasedFolders(root, folder = "google") {
  const inside = fs
    .readdirSync(path.join(root, folder), { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !["ads", "protobuf"].includes(entry.name))
    .map((entry) => `${folder}/${entry.name}`)
    .sort();
  return inside.flatMap((child) => [...(/\/v\d+$/.test(child) ? [child] : []), ...releasedFolders(root, child)]);
}

/** The services in a folder, and a way to find the types that they use. */
export function readPackage(root, folder) {
  const types = new Map();
  const services = [];
  const seen = new Set();

  function collect(node, isOwn) {
    if (node instanceof protobuf.Service && isOwn) services.push(node);
    if (node instanceof protobuf.Type || node instanceof protobuf.Enum) types.set(fullName(node), node);
    for (const child of node.nestedArray ?? []) collect(child, isOwn);
  }

  function read(file) {
    if (seen.has(file) || file.startsWith("google/protobuf/") || !fs.existsSync(path.join(root, file))) return;
    seen.add(file);
    const text = fs.readFileSync(path.join(root, file), "utf8");
    const parsed = protobuf.parse(text, { keepCase: true, alternateCommentMode: true });
    collect(parsed.root, path.posix.dirname(file) === folder);
    for (const imported of parsed.imports ?? []) read(imported);
  }

  const files = fs.readdirSync(path.join(root, folder)).filter((name) => name.endsWith(".proto"));
  const texts = files.map((name) => fs.readFileSync(path.join(root, folder, name), "utf8"));
  if (texts.some((text) => /rpc (Create|Insert)/.test(text))) {
    for (const name of files.sort()) read(`${folder}/${name}`);
  }

  /** Undefined for scalars and for Protocol Buffers' own types. */
  function lookup(name, from) {
    if (name.startsWith(".")) return types.get(name.slice(1));
    for (let scope = from; scope; scope = scope.parent) {
      const found = types.get(scope.parent ? `${fullName(scope)}.${name}` : name);
      if (found) return found;
    }
    return undefined;
  }
  return { services, lookup };
}

export const fullName = (node) => node.fullName.slice(1);

/** Every value of an option, which may be given several times. */
export const optionsOf = (node, name) => (node.parsedOptions ?? []).flatMap((option) => option[`(${name})`] ?? []);

/** A leading capital stays: `I_p_address` is `IPAddress`. */
export const jsonName = (field) =>
  field.options?.json_name ?? field.name.replace(/_+(.)/g, (_, letter) => letter.toUpperCase());

export const snakeCase = (text) =>
  text
    .replaceAll("IPv", "Ipv")
    .replace(/([A-Z]{2,})s(?![a-z])/g, "$1S")
    .replace(/([a-z0-9])([A-Z])/g, "$1_$2")
    .replace(/([A-Z])([A-Z][a-z])/g, "$1_$2")
    .toLowerCase();
