import { plural } from "../../base/text.ts";
import { convert, type Converted } from "../../service/convert.ts";
import { type Command, VARIABLE_FLAGS, variablesOf } from "../command.ts";

function keptLines({ kept }: Converted): string[] {
  if (kept.length === 0) return ["Nothing stays in HCL."];
  const lines = kept.map(({ address, file, line, reason }) => `- ${address} (${file}:${line}): ${reason}`);
  return [`${plural(kept.length, "block")} ${kept.length === 1 ? "stays" : "stay"} in HCL:`, ...lines];
}

export const command: Command = {
  description:
    "Turns the root module into a TypeScript program with the same addresses. What TypeScript cannot express stays " +
    'in HCL, and the original files are kept. Run "tandem init" first.',
  flags: { "dry-run": { help: "Print the program, and change no file." }, ...VARIABLE_FLAGS },
  async run(context, args) {
    const dryRun = args.boolean("dry-run");
    const result = await convert(context, { variables: variablesOf(args), dryRun });
    const { file, program, converted, originals } = result;
    const lines = dryRun
      ? [program, ...keptLines(result).map((line) => `// ${line.replace(/[\n\r\u2028\u2029]/g, " ")}`)]
      : [
          `- Kept the originals as ${originals.join(", ")}`,
          `\nConverted ${plural(converted, "block")} into ${file}.`,
          ...keptLines(result),
          '\nRun "tandem plan": it should show what it showed before.',
        ];
    context.print(lines.join("\n"));
    return 0;
  },
};
