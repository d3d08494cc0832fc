import fs from "node:fs";
import path from "node:path";
import { diagnosticsOf, fail } from "../../base/diagnostics.ts";
import { fileError } from "../../base/files.ts";
import { asWarnings } from "../../engine/run/problems.ts";
import { recordingView } from "../../ui/report/recording-view.ts";
import type { View } from "../../ui/view/view.ts";
import type { Context } from "../context.ts";

/** A file that cannot be written is refused before the run. Failing to write it afterwards does not fail the run. */
export function withReport(view: View, { cwd, clock }: Context, name: string): View {
  if (!/\.html?$/i.test(name)) {
    fail(
      "Invalid -report option",
      `The report overwrites its file, so the name must end in .html: "${name}" does not.`,
    );
  }
  const file = path.resolve(cwd, name);
  try {
    fs.appendFileSync(file, "");
  } catch (thrown) {
    throw fileError(thrown, "write", name);
  }
  return recordingView(view, clock, path.basename(cwd), (page) => {
    try {
      fs.writeFileSync(file, page);
      view.event({ type: "notice", message: `\nSaved the report to: ${name}` });
    } catch (thrown) {
      view.diagnostics(asWarnings(diagnosticsOf(fileError(thrown, "write", name))));
    }
  });
}
