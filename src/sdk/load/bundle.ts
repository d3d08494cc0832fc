/** Joins a program's own files into one module. Packages stay where they are, and Node loads them as usual. */
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { isBuiltin } from "node:module";
import path from "node:path";
import * as esbuild from "esbuild";
import { DiagnosticError, error } from "../../base/diagnostics.ts";
import type { Diagnostic } from "../../base/diagnostics.ts";
import { lineRange } from "../../base/source.ts";
import * as sdk from "../api/sdk.entry.ts";
import { BINDINGS_FOLDER, typePrefix } from "../bindings/layout.ts";
import { EXPORTS, FOLDER_URL, metaName, SDK_URL } from "../runner/protocol.ts";
import type { Runnable } from "../runner/protocol.ts";
import type { Resolution } from "./bundle-inputs.ts";

export interface Bundle extends Runnable {
  /** Whether to guard its conditions. A plan saved by 0.1.0 must run again as it ran then. */
  readonly guarded?: boolean;
  /** JSON, with the text of every source. */
  readonly sourceMap: string;
}

const VIRTUAL = "tandem";
const BINDINGS = new RegExp(`(?:^|/)\\${BINDINGS_FOLDER}/([\\w-]+)(?:/([\\w-]+))?(?:\\.js)?$`);
const RESOLVING = Symbol("resolving");

const relative = (folder: string, file: string): string => path.relative(folder, file).replaceAll(path.sep, "/");

/** The SDK is always that of the Tandem that is running, whether or not the project has one installed. */
const virtualModules = (sdkUrl: string): esbuild.Plugin => ({
  name: "tandem-sdk",
  setup(build) {
    build.onResolve({ filter: new RegExp(`^${sdkUrl}$`) }, () => ({ external: true }));
    build.onResolve({ filter: /^tandem-iac$/ }, () => ({ namespace: VIRTUAL, path: "tandem-iac" }));
    build.onResolve({ filter: BINDINGS }, (given) => ({ namespace: VIRTUAL, path: BINDINGS.exec(given.path)![0] }));
    build.onLoad({ filter: /^/, namespace: VIRTUAL }, (given) => {
      const [, provider, service] = BINDINGS.exec(given.path) ?? [];
      if (!provider) return { contents: `export { ${Object.keys(sdk).join(", ")} } from "${sdkUrl}";` };
      const made = `bindings("${provider}", "${typePrefix(provider, service)}")`;
      return { contents: `import { bindings } from "${sdkUrl}"; export default ${made};` };
    });
  },
});

function packagesOutside(folder: string, folderUrl: string): esbuild.Plugin {
  return {
    name: "packages",
    setup(build) {
      build.onResolve({ filter: /^[^./]/ }, async ({ path: name, kind, importer, resolveDir, pluginData }) => {
        if (pluginData === RESOLVING) return undefined;
        const found = await build.resolve(name, { kind, importer, resolveDir, pluginData: RESOLVING });
        // Node cannot load TypeScript, and a linked workspace package is as much the user's source as any file.
        if (!/[\\/]node_modules[\\/].*\.[cm]?js$/.test(found.path)) return undefined;
        const file = relative(folder, found.path);
        return { external: true, path: kind === "require-call" ? `./${file}` : folderUrl + encodeURI(file) };
      });
    },
  };
}

/** Once joined, the files would all have one `import.meta`. */
function ownLocations(folder: string, files: string[]): esbuild.Plugin {
  return {
    name: "locations",
    setup(build) {
      build.onLoad({ filter: /\.[cm]?[jt]s$/, namespace: "file" }, async ({ path: file }) => {
        const text = fs.readFileSync(file, "utf8");
        if (!/import\.meta|__dirname|__filename/.test(text)) return undefined;
        const meta = metaName(files.push(relative(folder, file)) - 1);
        const loader = file.endsWith("ts") ? "ts" : "js";
        const define = { "import.meta": meta, __dirname: `${meta}.dirname`, __filename: `${meta}.filename` };
        const options = { loader, define, sourcemap: "inline", sourcefile: path.basename(file) } as const;
        // The build reports a syntax error better, when it reads the file for itself.
        return esbuild.transform(text, options).then(
          ({ code }) => ({ contents: code }),
          () => undefined,
        );
      });
    },
  };
}

function diagnosticOf(folder: string, { text, location }: esbuild.Message): Diagnostic {
  const file = location && path.resolve(folder, location.file);
  const source = file && fs.existsSync(file) ? { name: location.file, text: fs.readFileSync(file, "utf8") } : undefined;
  const detail =
    text.startsWith("No matching export") && text.includes(BINDINGS_FOLDER)
      ? 'Bindings have only a default export, as in: import google from "./.tandem/google.js".'
      : `${text.replaceAll(`"${VIRTUAL}:`, '"')}.`;
  return error("Invalid TypeScript program", detail, source && lineRange(source, location!.line));
}

function entryPoint(fileNames: readonly string[]): string {
  const imports = fileNames.map((name, i) => `import * as __file${i} from ${JSON.stringify(`./${name}`)};\n`);
  const files = fileNames.map((name, i) => `[${JSON.stringify(name)}, __file${i}]`);
  return `${imports.join("")}${EXPORTS}([${files.join(", ")}]);`;
}

/** Undefined if anything is imported but the SDK, bindings, Node's modules and files by their relative paths. */
function resolutionsIn(folder: string, { inputs }: esbuild.Metafile): Resolution[] | undefined {
  const resolutions: Resolution[] = [];
  for (const [importer, { imports }] of Object.entries(inputs)) {
    if (importer.startsWith(`${VIRTUAL}:`)) continue;
    for (const { path: found, original = found, external } of imports) {
      if (original === "tandem-iac" || BINDINGS.test(original) || (external && isBuiltin(original))) continue;
      if (external || !/^\.\.?\//.test(original)) return undefined;
      const named = path.resolve(folder, path.dirname(importer), original);
      resolutions.push({ named, found: path.resolve(folder, found) });
    }
  }
  return resolutions;
}

/** `folder` is a real path. */
export async function bundleProgram(
  folder: string,
  fileNames: readonly string[],
): Promise<{ readonly bundle: Bundle; readonly resolutions?: readonly Resolution[] }> {
  const files: string[] = [];
  const marker = randomUUID();
  try {
    const { outputFiles, metafile } = await esbuild.build({
      stdin: {
        contents: entryPoint(fileNames),
        resolveDir: folder,
      },
      absWorkingDir: folder,
      outfile: "program.js",
      write: false,
      metafile: true,
      bundle: true,
      format: "esm",
      platform: "node",
      target: "node20",
      // Without the "module" condition, packages resolve as they do for Node.
      conditions: [],
      // Declaring is a side effect, whatever package.json says.
      ignoreAnnotations: true,
      treeShaking: false,
      sourcemap: "external",
      logLevel: "silent",
      plugins: [
        virtualModules(SDK_URL + marker),
        packagesOutside(folder, FOLDER_URL + marker),
        ownLocations(folder, files),
      ],
    });
    const textOf = (suffix: string): string => outputFiles.find((file) => file.path.endsWith(suffix))!.text;
    const bundle = { code: textOf(".js"), sourceMap: textOf(".map"), files, guarded: true, marker };
    return { bundle, resolutions: resolutionsIn(folder, metafile) };
  } catch (thrown) {
    const { errors } = thrown as Partial<esbuild.BuildFailure>;
    throw errors ? new DiagnosticError(errors.map((message) => diagnosticOf(folder, message))) : thrown;
  }
}
