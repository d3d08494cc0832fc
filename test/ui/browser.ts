// Real Chromium, kept off the network.
import fs from "node:fs";
import path from "node:path";
import { chromium } from "playwright-core";

const QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"].map((name) => `--disable-${name}`);

function onPath(name) {
  const candidates = (process.env.PATH ?? "").split(path.delimiter).map((folder) => path.join(folder, name));
  return candidates.find((file) => fs.existsSync(file));
}

/** Options for a test that needs a program. In CI it runs regardless, so that the program's absence fails. */
export const needs = (name) => ({ skip: onPath(name) || process.env.CI ? false : `needs ${name} on the PATH` });

export const launchChromium = () =>
  chromium.launch({ executablePath: onPath("chromium"), args: [...QUIET, "--no-first-run"] });
