/** What `init` does for a TypeScript project: starts one, and writes its typed bindings. */
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { canonicalSource } from "../base/address.ts";
import { fail } from "../base/diagnostics.ts";
import { packagePath, TANDEM_VERSION } from "../base/package.ts";
import { replaceFile } from "../base/replace-file.ts";
import type { Configuration, Declaration } from "../config/load/model.ts";
import { sourceOf } from "../config/load/providers.ts";
import type { ProviderPool } from "../engine/run/provider-pool.ts";
import { generateBindings } from "../sdk/bindings/generate.ts";
import { BINDINGS_FOLDER } from "../sdk/bindings/layout.ts";
import { readIfPresent } from "../state/disk.ts";
import type { RunContext } from "./context.ts";
import { providersFor } from "./provider-needs.ts";
import { withPool } from "./providers.ts";

/** From the name in `assets/`, where tools must not take the files for this package's own. */
const TEMPLATE = { "main.txt": "main.tandem.ts", "tsconfig.txt": "tsconfig.json", "gitignore.txt": ".gitignore" };

function copyUnlessPresent({ cwd, emit }: RunContext, from: string, to: string): void {
  const isKept = fs.readdirSync(cwd).includes(to);
  if (!isKept) replaceFile(path.join(cwd, to), fs.readFileSync(packagePath("assets", "template", from), "utf8"));
  emit({ type: "notice", message: isKept ? `- Kept your ${to}` : `- Wrote ${to}` });
}

export function copyTemplate(context: RunContext, name: string): void {
  if (name !== "typescript") fail("Unknown template", `There is no template "${name}". The only one is "typescript".`);
  const configured = fs.readdirSync(context.cwd).find((file) => /\.(tandem\.ts|tf|tf\.json)$/.test(file));
  if (configured)
    fail("The directory already has a configuration", `A template starts a new one, and ${configured} is here.`);
  for (const [from, to] of Object.entries(TEMPLATE)) copyUnlessPresent(context, from, to);
}

/** Gives the folder a tsconfig.json, unless it has one. */
export function copyCompilerSettings(context: RunContext): void {
  copyUnlessPresent(context, "tsconfig.txt", TEMPLATE["tsconfig.txt"]);
}

function hasNodeTypes(cwd: string): boolean {
  const folders = createRequire(path.join(cwd, "package.json")).resolve.paths("@types/node") ?? [];
  return folders.some((folder) => fs.existsSync(path.join(folder, "@types", "node")));
}

/** For a project's own tsconfig.json to extend. It finds the SDK's types even if only Tandem has them. */
function compilerSettings(cwd: string): string {
  const compilerOptions = {
    target: "es2022",
    module: "preserve",
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    allowImportingTsExtensions: true,
    types: hasNodeTypes(cwd) ? ["node"] : [],
    paths: { "tandem-iac": [packagePath("dist", "types", "sdk", "api", "sdk.entry.d.ts")] },
  };
  return `${JSON.stringify({ compilerOptions }, undefined, 2)}\n`;
}

/** `open` is a pool that already has the configuration's providers. */
export async function writeBindings(
  context: RunContext,
  configuration: Configuration,
  open?: ProviderPool,
): Promise<void> {
  const { module } = configuration.root;
  const folder = path.join(context.cwd, BINDINGS_FOLDER);
  replaceFile(path.join(folder, ".gitignore"), "*\n");
  replaceFile(path.join(folder, "tsconfig.json"), compilerSettings(context.cwd));

  const users: Declaration[] = [...module.requiredProviders.values(), ...module.providers];
  for (const { provider } of module.resources.values()) users.push(provider);
  const installed = await providersFor(context, configuration);
  const build = `${TANDEM_VERSION} ${fs.statSync(packagePath("dist", "sdk.js")).mtimeMs}`;
  const write = async (pool: ProviderPool): Promise<void> => {
    for (const name of new Set(users.map((user) => user.name))) {
      const source = sourceOf(module, name);
      const stamp = `${build} ${source} ${installed.plugins.get(canonicalSource(source))?.hash ?? "built in"}\n`;
      if (readIfPresent(path.join(folder, name, "stamp"))?.toString() === stamp) continue;
      context.emit({ type: "notice", message: `- Writing bindings to ${BINDINGS_FOLDER}/${name}.d.ts` });
      await pool.load([source]);
      const files = generateBindings(name, pool.schema(source));
      fs.rmSync(path.join(folder, name), { recursive: true, force: true });
      for (const [file, text] of files) replaceFile(path.join(folder, file), text);
      replaceFile(path.join(folder, `${name}/stamp`), stamp);
    }
  };
  await (open ? write(open) : withPool(context, installed, write));
}
