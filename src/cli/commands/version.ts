import { TANDEM_VERSION, TERRAFORM_VERSION } from "../../base/package.ts";
import type { Command } from "../command.ts";

const PLATFORM = `${process.platform === "win32" ? "windows" : process.platform}_${process.arch === "x64" ? "amd64" : process.arch}`;

export const command: Command = {
  description: "Shows Tandem's version and the level of the Terraform language that it implements.",
  flags: { json: { help: "Print as JSON." } },
  async run(context, args) {
    if (args.boolean("json")) {
      const document = { terraform_version: TERRAFORM_VERSION, tandem_version: TANDEM_VERSION, platform: PLATFORM };
      context.print(JSON.stringify({ ...document, provider_selections: {}, terraform_outdated: false }, null, 2));
    } else {
      // Wrappers such as Terragrunt and Atlantis match the first two words.
      context.print(`Terraform v${TERRAFORM_VERSION} language level, implemented by Tandem v${TANDEM_VERSION}`);
      context.print(`on ${PLATFORM}`);
    }
    return 0;
  },
};
