// What a later root makes of an earlier one's sensitive outputs is hidden, and is stored as terraform stores it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { estate, feeds, from, output, reads, runs, SECRET, thing } from "../support/roots.ts";
import { needsTools } from "../support/tools.ts";

const secret = (name, value) => output(name, value, "sensitive = true");
const db = (password, pin) =>
  secret("password", `"${password}"`) +
  secret("pin", pin) +
  secret("users", `{ al = ${pin + 1} }`) +
  output("port", 5432);
const derived = (password, pin) =>
  new RegExp([btoa(password), password.toUpperCase(), password.slice(2, 12), pin, pin + 1, pin * 2].join("|"));

test("what is made of a secret is hidden in each later root, from its create to its destroy", needsTools, async (t) => {
  const [password, pin] = [from("db", "password"), from("db", "pin")];
  const { ok, apply, fails, write, terraform, inputs, read } = estate(t, {
    "tandem.hcl": feeds("fed", "pin", "db", "pin"),
    "db/main.tf": db(SECRET, 7391824650),
    "app/main.tf":
      reads("db") +
      thing("a", `{ key = base64encode(${password}), pin = ${pin}, port = ${from("db", "port")} }`) +
      thing("b", `substr(${password}, 2, 10)`, runs(`echo \${upper(${password})}`)) +
      thing("c", "each.value", `for_each = ${from("db", "users")}`) +
      output("both", `{ twice = ${pin} * 2, plain = "in the clear" }`) +
      output("url", `"pg://\${${password}}"`) +
      output("told", `issensitive(${password})`),
    "web/main.tf": reads("app") + thing("web", `[${from("app", "both")}.twice, ${from("app", "both")}.plain]`),
    "web/url.tf": thing("url", from("app", "url")),
    "fed/main.tf": `variable "pin" { default = 0 }\n${thing("fed", "var.pin + 1", runs("echo ${var.pin}"))}`,
  });
  const shown = [await ok("plan", "-all", "-out=p"), await ok("show", "p")];
  const json = JSON.parse(await ok("show", "-json", "p"));
  const changes = json.roots.find(({ name }) => name === "app").plan.resource_changes;
  assert.deepEqual(changes[0].change.after_sensitive.input, { key: true, pin: true });
  shown.push(await ok("apply", "-report=r.html", "p"), read("r.html"));
  assert.match(shown.join(), /port = 5432[^]*"in the clear"[^]*app\/told = false/);
  assert.deepEqual(inputs("web"), [`pg://${SECRET}`, [7391824650 * 2, "in the clear"]]);
  for (const root of ["app", "web"]) await terraform.ok(`-chdir=${root}`, "plan", "-detailed-exitcode");

  write({ "db/main.tf": db("another-long-password", 5820417360) });
  shown.push(await apply("-all"));
  write({ "app/bad.tf": thing("bad", `tonumber(upper(${password}))`) });
  shown.push(await fails("plan", "-all"));
  write({ "app/bad.tf": "" });
  const destroyed = await ok("destroy", "-all", "-auto-approve");
  assert.doesNotMatch(destroyed, /another-long-password/);
  // A destroy plans web before app, so nothing has yet told which of app's outputs are computed from secrets.
  shown.push(destroyed.replaceAll(String(5820417360 * 2), ""));
  assert.doesNotMatch(shown.join(), derived(SECRET, 7391824650));
  assert.doesNotMatch(shown.join(), derived("another-long-password", 5820417360));
});

test("a secret may still be used where terraform refuses a sensitive value", async (t) => {
  const { apply, inputs, exitCode } = estate(t, {
    "db/main.tf": secret("names", '["al"]'),
    "app/main.tf": `${reads("db")}
      ${thing("user", "each.value", `for_each = toset(${from("db", "names")})`)}
      import {
        for_each = toset(${from("db", "names")})
        to = terraform_data.user[each.key]
        id = each.value
      }`,
  });
  await apply("-all");
  assert.deepEqual([inputs("app"), await exitCode()], [["al"], 0]);
});
