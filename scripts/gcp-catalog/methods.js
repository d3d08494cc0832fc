// What a method takes and returns, and where it is served.
import { jsonName, optionsOf } from "./protos.js";

const OWN_OPERATIONS = { compute: "compute", container: "container", sqladmin: "sqladmin" };

/** Splits `/v1/{parent=projects/*}/things` into the version, the pattern of the name that it takes, and the rest. */
function routeOf(template) {
  const marked = template.slice(1).replace(/\{[\w.]+(?:=([^}]*))?\}/g, (_, pattern = "*") => `${pattern}\0`);
  const prefix = /^(?:[^/*]+\/)*?v\d\w*\//.exec(marked)?.[0] ?? "";
  const end = Math.max(marked.lastIndexOf("\0"), prefix.length);
  const clean = (text) => text.replaceAll("\0", "");
  return { prefix, pattern: clean(marked.slice(prefix.length, end)), suffix: clean(marked.slice(end)) };
}

/** Undefined for a method that is not served over HTTP. */
export function readMethod(method, api, lookup) {
  const [rule] = optionsOf(method, "google.api.http");
  const verb = ["get", "post", "put", "patch", "delete"].find((name) => rule?.[name]);
  const request = lookup(method.requestType, method.parent);
  if (!verb || !request) return undefined;
  const templates = [rule, rule.additional_bindings ?? []].flat().flatMap((binding) => binding[verb] ?? []);
  const variablesOf = (template) => Array.from(template.matchAll(/\{([\w.]+)/g), ([, name]) => name);
  const inPath = new Set(templates.flatMap(variablesOf));
  const response = lookup(method.responseType, method.parent);
  const ownStyle = response?.name === "Operation" ? OWN_OPERATIONS[api] : undefined;
  return {
    name: method.name,
    response,
    body: rule.body,
    /** The request's fields that the URL's path does not hold. */
    fields: request.fieldsArray.filter(({ name }) => !inPath.has(name)),
    /** For APIs that spell a name out segment by segment, the variable that holds the last one. */
    idVariable: templates[0].includes("=") ? undefined : variablesOf(templates[0]).at(-1),
    spec: {
      verb: verb.toUpperCase(),
      // GKE's zonal routes are deprecated twins of those with a location.
      routes: templates.map(routeOf).filter(({ pattern }) => api !== "container" || !pattern.includes("zones/")),
      operation: method.responseType.endsWith("longrunning.Operation") ? "longrunning" : ownStyle,
      requestId: request.fields.request_id?.type === "string" ? true : undefined,
    },
  };
}

/** Where a request carries the resource: undefined if it does not, else what to add to the method's entry. */
export function carriage(method, resource, lookup) {
  const field = method.fields.find(({ type, parent }) => lookup(type, parent) === resource);
  if (method.body === "*") return field && { wrap: jsonName(field) };
  return field && method.body === field.name ? {} : undefined;
}

/**
 * A method that changes some fields through a message of its own. `accepts` maps each field of the resource to its
 * place in the body, where "" is the whole body.
 */
export function setterOf(method, resource, lookup) {
  const typeOf = (field) => lookup(field.type, field.parent) ?? field.type;
  const bodyField = method.fields.find(({ name }) => name === method.body);
  const offered = method.body === "*" ? method.fields : (bodyField && typeOf(bodyField).fieldsArray) || [];
  const desired = offered.filter(({ name }) => name === "update").flatMap((field) => typeOf(field).fieldsArray ?? []);
  const isGuard = ({ name }) => /fingerprint$|^etag$/.test(name);
  const accepts = {};

  function match(field, path) {
    const fits = (prefix) => (other) =>
      other.name === prefix + field.name && typeOf(other) === typeOf(field) && other.repeated === field.repeated;
    const [direct, wished] = [offered.find(fits("")), desired.find(fits("desired_"))];
    if (direct || wished) accepts[path] = direct ? jsonName(direct) : `update.${jsonName(wished)}`;
    else if (bodyField && typeOf(bodyField) === typeOf(field) && !field.repeated) accepts[path] = "";
  }

  for (const field of resource.fieldsArray.filter((one) => one.name !== "name" && !isGuard(one))) {
    match(field, jsonName(field));
    if (method.name !== "UpdateCluster" && method.name !== "UpdateNodePool") continue;
    if (field.name !== "config" && field.name !== "network_config") continue;
    for (const inner of typeOf(field).fieldsArray ?? []) match(inner, `${jsonName(field)}.${jsonName(inner)}`);
  }
  return { ...method.spec, name: method.name, accepts, guards: offered.filter(isGuard).map(jsonName) };
}
