import type { Clock, Random } from "../base/clock.ts";
import type { Emit } from "../base/events.ts";
import type { Environment } from "../base/package.ts";

/** By the identity of a package's files. The roots of one run link to the same packages, and hash each once. */
export type PackageHashing = Map<string, Promise<string>>;

/** Where an installation happens. Both folders are absolute. */
export interface InstallContext {
  readonly cwd: string;
  readonly dataDir: string;
  readonly env: Environment;
  readonly clock: Clock;
  readonly random: Random;
  readonly signal: AbortSignal;
  readonly emit: Emit;
  readonly shared?: { readonly packageHashing: PackageHashing };
  /** What `localterraform.com` stands for, if anything. */
  readonly cloudHost?: () => string | undefined;
}

const GO_NAMES: Readonly<Record<string, string>> = { win32: "windows", sunos: "solaris", x64: "amd64", ia32: "386" };

/** `linux_amd64` */
export const CURRENT_PLATFORM = [process.platform, process.arch].map((name) => GO_NAMES[name] ?? name).join("_");

export function notice(context: InstallContext, message: string): void {
  context.emit({ type: "notice", message });
}
