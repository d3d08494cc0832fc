import assert from "node:assert/strict";
import { test } from "node:test";
import { error, warning } from "../../src/base/diagnostics.ts";
import { PLAIN } from "../../src/ui/style.ts";
import { JsonView } from "../../src/ui/view/json.ts";
import { LiveView } from "../../src/ui/view/live.ts";
import { TextView } from "../../src/ui/view/text.ts";
import { virtualClock } from "../support/virtual-clock.ts";
import { LOCK_HOLDER, NETWORK_KEY, playTroubledApply, stepAt } from "./scripted-run.ts";

function capture() {
  const writes: string[] = [];
  const stdout = { write: (text) => writes.push(text) };
  return { writes, options: { stdout, stderr: stdout, style: PLAIN, clock: virtualClock() } };
}

const framesOf = (writes) => writes.flatMap((text) => /\x1b\[\?7l(.*)\n\x1b\[\?7h/s.exec(text)?.slice(1) ?? []);

test("plain lines say what each step waits for, and remind every ten seconds", async () => {
  const { writes, options } = capture();
  const view = new TextView(options);
  await playTroubledApply(view.event, options.clock);
  view.close();

  const lines = writes.join("").split("\n");
  const about = (name) =>
    lines.filter((line) => line.startsWith(`${name}: `)).map((line) => line.slice(name.length + 2));
  assert.equal(lines[0], `Waiting for the state lock, held by ${LOCK_HOLDER}`);
  assert.deepEqual(about("google_compute_address.old"), [
    "Destroying...",
    "Waiting for operation op-09be",
    "Still destroying... [00m10s elapsed]",
    "Destruction complete after 20s",
  ]);
  assert.equal(
    about('google_compute_network_peering.to["edge"]')[0],
    `Waiting for its turn on ${NETWORK_KEY}, behind api`,
  );
  assert.match(
    about("google_storage_bucket_iam_member.reader")[1]!,
    /^Retrying in 4.0s after a conflict \(attempt 2\): 412/,
  );
});

test("the JSON stream has Terraform's types for a step, and one of ours for its wait", async () => {
  const { writes, options } = capture();
  const view = new JsonView(options);
  await playTroubledApply(view.event, options.clock);
  view.close();

  const messages = writes
    .join("")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  const own = messages.filter(({ hook }) => hook?.resource.addr === "google_compute_network.main");
  assert.deepEqual(
    own.map(({ type }) => type),
    ["apply_start", "step_waiting", "apply_progress", "apply_complete"],
  );
  assert.deepEqual(own[1].hook.wait, { kind: "operation", name: "op-41c7" });
  assert.equal(own[3].hook.elapsed_seconds, 14);
});

test("a provider's or a script's text cannot move the cursor, and a diagnostic follows the lines before it", () => {
  const { writes, options } = capture();
  const view = new TextView(options);
  const [step, hostile] = [stepAt(1, "a_b.c"), "x\x1b[2J\x9b\x07\u202ey"];
  view.event({ type: "step-started", step, objectId: `${hostile}\nPlan: 0 to add` });
  view.event({ type: "provisioner-output", step, provisioner: "local-exec", line: `\x1b[31m${hostile}` });
  view.diagnostics([error(hostile, hostile)]);
  view.close();

  const shown = "x␛[2J\ufffd␇\ufffdy";
  const lines = [
    `a_b.c: Creating... [id=${shown} Plan: 0 to add]`,
    `a_b.c (local-exec): ${shown}`,
    "",
    `Error: ${shown}`,
  ];
  assert.equal(writes.join(""), `${lines.join("\n")}\n\n${shown}\n`);
});

test("warnings that come one after another are written together, before what follows", () => {
  const { writes, options } = capture();
  const view = new TextView({ ...options, compactWarnings: true });
  for (const summary of ["One", "Two"]) view.event({ type: "diagnostic", diagnostic: warning(summary) });
  view.event({ type: "notice", message: "Next" });
  view.close();
  assert.match(writes.join(""), /^\nWarnings:\n\n- One\n- Two\n\nLeave out .*\nNext\n$/);
});

test("the lines of 20,000 steps take few writes", () => {
  const { writes, options } = capture();
  const view = new TextView(options);
  for (let id = 0; id < 20_000; id++) {
    const step = stepAt(id, `a_b.c[${id}]`);
    view.event({ type: "step-started", step });
    view.event({ type: "step-finished", step, result: "done" });
  }
  view.close();
  assert.equal(writes.join("").split("\n").length, 40_001);
  assert.ok(writes.length < 30, `${writes.length} writes`);
});

for (const [columns, rows] of [
  [80, 24],
  [40, 10],
  [200, 60],
] as const) {
  test(`the live view fits a terminal of ${columns} by ${rows}`, async () => {
    const { writes, options } = capture();
    const view = new LiveView(options, { columns, rows });
    await playTroubledApply(view.event, options.clock);
    view.close();

    const frames = framesOf(writes);
    assert.ok(frames.length > 100);
    for (const lines of frames.map((frame) => frame.split("\n"))) {
      assert.ok(lines.length < rows && lines.every((line) => line.length < columns), lines.join("\n"));
    }
    assert.doesNotMatch(writes.join(""), /\x1b\[[\d;]*m/, "colour is off");
    if (rows < 24) return;
    const reasons = [
      "ci@runner-7",
      "needs google_compute_network.main",
      `taking turns on ${NETWORK_KEY}`,
      "attempt 3 in 9s",
      "operation op-d210",
    ];
    for (const reason of reasons)
      assert.ok(
        frames.some((frame) => frame.includes(reason)),
        reason,
      );
  });
}

test("the live view sums up 10,000 steps in a few lines", async () => {
  const { writes, options } = capture();
  const view = new LiveView(options, { columns: 80, rows: 24 });
  const steps = Array.from({ length: 10_000 }, (_, id) => stepAt(id, `a_b.c[${id}]`));
  view.event({ type: "phase", phase: "apply" });
  for (const step of steps) view.event({ type: "step-queued", step, after: [] });
  for (const step of steps)
    view.event({ type: "step-waiting", step, reason: { kind: "slot", limit: "-parallelism=50" } });
  for (const step of steps.slice(0, 2550)) view.event({ type: "step-started", step });
  for (const step of steps.slice(0, 2500)) view.event({ type: "step-finished", step, result: "done" });
  await options.clock.sleep(150);
  view.close();

  const [frame] = framesOf(writes);
  assert.match(frame, / 2,500\/10,000 +25% .*\n {2}50 running · 7,450 waiting\n/);
  assert.match(frame, /and 36 more\n\n.*a_b.c\[2550\] +and 7,449 more.*\n.*waiting for room under -parallelism=50$/);
});

test("a retry that a whole batch shares is told once", async () => {
  const { writes, options } = capture();
  const view = new LiveView(options, { columns: 80, rows: 24 });
  const reason = { kind: "retry", why: "conflict", attempt: 2, delayMs: 500, cause: "412" } as const;
  for (let id = 0; id < 200; id++) view.event({ type: "step-waiting", step: stepAt(id, `a_b.c[${id}]`), reason });
  await options.clock.sleep(150);
  view.close();
  assert.equal(writes.join("").match(/Retrying in/g)?.length, 1);
  assert.match(framesOf(writes)[0], /a_b.c\[0\] +and 199 more/);
});
