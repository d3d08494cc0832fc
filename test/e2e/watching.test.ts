// The live view in a real terminal, and the report and JSON stream of real runs.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import path from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { shellQuote } from "../../src/base/text.ts";
import { createProject } from "../support/project.ts";
import { ROOT } from "../support/tools.ts";
import { launchChromium, needs } from "../ui/browser.ts";

const SCREEN_TIMEOUT_MS = 60_000;

const GATED = `
resource "terraform_data" "gated" {
  count = 3
  provisioner "local-exec" { command = "until [ -e open ]; do sleep 0.05; done" }
}
resource "terraform_data" "after" { input = terraform_data.gated[*].id }`;

/** Runs Tandem in an 80 by 24 terminal, under a tmux server of its own that ends once the run has been read. */
function inTerminal(t, project, ...args: string[]) {
  const socket = `tandem-test-${process.pid}-${path.basename(path.dirname(project.dir))}`;
  const options = { cwd: project.dir, env: { ...project.env, LANG: "C.UTF-8" }, encoding: "utf8" } as const;
  const tmux = (...words) => execFileSync("tmux", ["-u", "-f", "/dev/null", "-L", socket, ...words], options);
  const command = [process.execPath, path.join(ROOT, "bin/tandem.js"), ...args].map(shellQuote).join(" ");
  tmux("new-session", "-d", "-x80", "-y24", "sh", "-c", `trap : INT; ${command}; echo "exit $?"; read line`);
  t.after(() => execFileSync("tmux", ["-L", socket, "kill-server"], { env: options.env }));

  /** Gives everything on the screen and scrolled off it, once that matches. */
  async function showing(wanted: RegExp) {
    for (const deadline = Date.now() + SCREEN_TIMEOUT_MS; ; await sleep(50)) {
      const screen = tmux("capture-pane", "-p", "-J", "-S", "-");
      if (wanted.test(screen)) return screen;
      assert.ok(Date.now() < deadline, `Never showed ${wanted}:\n${screen}`);
    }
  }
  return { showing, type: (...keys) => tmux("send-keys", ...keys) };
}

test("the live view says what runs and what waits, and leaves only finished lines behind", needs("tmux"), async (t) => {
  const project = createProject(t, { "main.tf": GATED }, { NO_COLOR: "" });
  const { showing, type } = inTerminal(t, project, "apply", "-parallelism=2");
  await showing(/Enter a value:/);
  type("yes", "Enter");

  const during = await showing(/2 running · 1 waiting · 1 to come[^]*needs terraform_data.gated/);
  assert.match(during, /Enter a value: yes\n/);
  assert.match(during, /Applying +─+ +0\/4 +0%/);
  assert.match(during, /gated\[2\].*\n.*waiting for room under -parallelism=2/);

  project.write({ open: "" });
  const afterwards = await showing(/exit 0/);
  assert.equal(afterwards.match(/Creation complete/g)?.length, 4);
  assert.match(afterwards, /Apply complete! Resources: 4 added/);
  assert.doesNotMatch(afterwards, /Applying|running|waiting/);
});

test("a failure is named while the run goes on, and what it skips is not progress", needs("tmux"), async (t) => {
  const configuration = `
resource "terraform_data" "slow" {
  provisioner "local-exec" { command = "until [ -e open ]; do sleep 0.05; done" }
}
resource "terraform_data" "bad" {
  provisioner "local-exec" { command = "exit 7 # <img>" }
}
resource "terraform_data" "checked" {
  lifecycle {
    postcondition {
      condition     = self.id == "other"
      error_message = "Not the id that was wanted."
    }
  }
}
resource "terraform_data" "after" {
  count = 8
  input = terraform_data.bad.id
}`;
  const project = createProject(t, { "main.tf": configuration });
  const { showing } = inTerminal(t, project, "apply", "-auto-approve", "-report=r.html");
  const during = await showing(/1 running · 2 failed · 8 skipped/);
  assert.match(during, / 0\/11 +0%/);
  assert.match(during, /terraform_data\.checked: postcondition failed: .*Not the id/);
  assert.match(during, /terraform_data\.bad: create failed: .*exit status 7/);
  project.write({ open: "" });
  await showing(/^exit 1/m);

  await t.test("and so says the report", needs("chromium"), async (inner) => {
    const browser = await launchChromium();
    inner.after(() => browser.close());
    const page = await browser.newPage();
    await page.goto(pathToFileURL(path.join(project.dir, "r.html")).href);
    const failures = (await page.locator(".failure").allInnerTexts()).join("\n");
    assert.match(failures, /terraform_data\.checked[^]*Not the id that was wanted/);
    assert.match(failures, /create failed terraform_data\.bad[^]*<img>[^]*exit status 7/);
    assert.match(await page.innerText(".figures"), /1\s+steps done\s+2\s+failed\s+8\s+skipped/);
  });
});

test("an interrupt's notice stays on the screen, and the frame does not", needs("tmux"), async (t) => {
  const { showing, type } = inTerminal(t, createProject(t, { "main.tf": GATED }), "apply", "-auto-approve");
  await showing(/3 running/);
  type("C-c");
  const screen = await showing(/exit 1/);
  assert.match(screen, /Interrupt received/);
  assert.doesNotMatch(screen, /Applying|3 running/);
});

test("a secret reaches neither the plan, the progress, the JSON stream, the log nor the report", async (t) => {
  const configuration = `
variable "secret" { sensitive = true }
resource "terraform_data" "a" {
  triggers_replace = { plain = "visible", nested = [var.secret], text = jsonencode({ key = var.secret }) }
  provisioner "local-exec" { command = "echo \${var.secret}; [ ! -e fail ]" }
}
output "secret" {
  value     = var.secret
  sensitive = true
}`;
  const project = createProject(t, { "main.tf": configuration }, { TF_LOG: "debug" });
  const runs: [string[], number, RegExp][] = [
    [["apply"], 0, /Apply complete/],
    [["apply", "-json"], 0, /Apply complete/],
    [["apply", "-json"], 1, /The apply did not complete[^]*create failed/],
    [["destroy"], 0, /Destroy complete/],
  ];
  for (const [i, [args, code, headline]] of runs.entries()) {
    project.env.TF_VAR_secret = `planted-${i}`;
    if (code === 1) project.write({ fail: "" });
    const run = await project.tandem.run(...args, "-auto-approve", "-report=r.html");
    assert.equal(run.code, code, run.output);
    assert.match(project.read("r.html"), headline);
    assert.match(project.read("r.html"), /terraform_data\.a/);
    assert.doesNotMatch(run.output + project.read("r.html"), /planted/);
    if (args.includes("-json")) for (const line of run.stdout.trimEnd().split("\n")) assert.ok(JSON.parse(line).type);
  }
});

test("a report that could not be written is refused before anything changes", async (t) => {
  const project = createProject(t, { "main.tf": 'resource "terraform_data" "a" {}' });
  for (const name of ["missing/report.html", "main.tf"]) {
    const { code, stderr } = await project.tandem.run("apply", "-auto-approve", `-report=${name}`);
    assert.equal(code, 1);
    assert.ok(stderr.includes(name), stderr);
  }
  assert.equal(project.exists("terraform.tfstate"), false);
});
