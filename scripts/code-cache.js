// Compiles the command's bundle ahead of time, which saves every run from parsing and compiling it.
import fs from "node:fs";
import v8 from "node:v8";
import vm from "node:vm";

export function writeCodeCache() {
  // Pure ASCII is read several times faster. Outside its strings, only patterns and comments hold anything else.
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const source = fs.readFileSync("dist/tandem.cjs", "utf8").replace(/[\u0080-\uffff]/g, escape);
  fs.writeFileSync("dist/tandem.cjs", source);
  // Left to itself V8 compiles a function at its first call, and the cache would hold almost none.
  v8.setFlagsFromString("--no-lazy");
  const script = new vm.Script(source, { filename: "tandem.cjs" });
  // A cache is accepted only under the flags with which it was saved.
  v8.setFlagsFromString("--lazy");
  fs.writeFileSync("dist/tandem.cache.new", script.createCachedData());
  fs.renameSync("dist/tandem.cache.new", "dist/tandem.cache");
}
