import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { localBackend } from "../../../src/state/backends/local/index.ts";
import { parseState, serializeState } from "../../../src/state/format.ts";
import { newLockInfo } from "../../../src/state/lock/info.ts";
import { basicContract } from "../../support/backends/contract.ts";
import { processContract } from "../../support/backends/process-contract.ts";
import { create, namesIn, thing, userOf } from "../../support/backends/runs.ts";
import { sharingContract } from "../../support/backends/sharing-contract.ts";
import { localSite } from "../../support/backends/sites.ts";
import { tempDir } from "../../support/project.ts";
import { needsTools } from "../../support/tools.ts";

basicContract("local", localSite);
sharingContract("local", localSite);
describe("local, with whole processes", { ...needsTools, concurrency: 2 }, () => processContract("local", localSite));

function setUp(t, options = {}) {
  const cwd = tempDir(t);
  const file = (name = "terraform.tfstate") => path.join(cwd, name);
  return {
    cwd,
    file,
    user: userOf(localBackend({ cwd, ...options })),
    namesOf: (name?) => namesIn(parseState(fs.readFileSync(file(name)), "state")),
  };
}

test("a run leaves a private state and the one before as a backup, in the same inode, and a look leaves nothing", async (t) => {
  const { cwd, file, user, namesOf } = setUp(t);
  await user.run(() => undefined);
  assert.deepEqual(fs.readdirSync(cwd), []);
  await user.run((session) => create(session, "a"));
  const { ino } = fs.statSync(file());
  await user.run((session) => create(session, "b"));
  assert.deepEqual(fs.readdirSync(cwd), ["terraform.tfstate", "terraform.tfstate.backup"]);
  assert.deepEqual([namesOf(), namesOf("terraform.tfstate.backup"), fs.statSync(file()).ino], [["a", "b"], ["a"], ino]);
  for (const name of fs.readdirSync(cwd)) assert.equal(fs.statSync(file(name)).mode & 0o077, 0);
});

test("-state is only read when there is a -state-out, and -backup=- keeps no backup", async (t) => {
  const { cwd, user, namesOf } = setUp(t);
  await user.run((session) => create(session, "a"));
  await userOf(localBackend({ cwd, state: "terraform.tfstate", stateOut: "out", backup: "-" })).run((session) =>
    create(session, "b"),
  );
  assert.deepEqual([namesOf(), namesOf("out"), fs.readdirSync(cwd)], [["a"], ["a", "b"], ["out", "terraform.tfstate"]]);
});

test("a backup is written through a link or into a pipe, and neither is replaced", async (t) => {
  const { cwd, file, user, namesOf } = setUp(t);
  await user.run((session) => create(session, "a"));
  fs.writeFileSync(file("kept"), "");
  fs.symlinkSync("kept", file("link"));
  execFileSync("mkfifo", [file("pipe")]);
  const reader = fs.openSync(file("pipe"), fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
  t.after(() => fs.closeSync(reader));
  for (const backup of ["link", "pipe"]) {
    await userOf(localBackend({ cwd, backup })).run((session) => create(session, backup));
  }
  assert.deepEqual([namesOf("kept"), namesOf()], [["a"], ["a", "link", "pipe"]]);
  assert.deepEqual(namesIn(parseState(fs.readFileSync(reader), "pipe")), ["a", "link"]);
});

test("unlocking does not delete a state that is empty because it is no regular file", async (t) => {
  const { file, user } = setUp(t);
  execFileSync("mkfifo", [file()]);
  const { lock } = user.backend.open("default");
  const info = newLockInfo("id", "plan", "", 1000);
  await lock.acquire(info);
  await lock.release(info);
  assert.ok(fs.statSync(file()).isFIFO());
});

test("a write that stops after any number of bytes is finished by the next run", async (t) => {
  const { cwd, file, user, namesOf } = setUp(t);
  await user.run((session) => create(session, "a"));
  const original = fs.readFileSync(file());
  for (const room of [0, 1, 2, 200, original.length]) {
    fs.writeFileSync(file(), original);
    const session = await user.open();
    await session.commit([thing("b")]);
    const [{ ino }, writeSync] = [fs.statSync(file()), fs.writeSync];
    const full = t.mock.method(fs, "writeSync", (descriptor, bytes, offset, length, position) => {
      if (fs.fstatSync(descriptor).ino !== ino) return writeSync(descriptor, bytes, offset, length, position);
      writeSync(descriptor, bytes, 0, room, 0);
      throw Object.assign(new Error("full"), { code: "ENOSPC" });
    });
    assert.match((await session.close())[0].detail!, /no space left/);
    full.mock.restore();
    assert.throws(namesOf, /could not be parsed/);
    assert.deepEqual(namesIn(await user.read()), ["a", "b"]);
    await user.run(() => undefined);
    assert.deepEqual([namesOf(), fs.existsSync(path.join(cwd, "terraform.tfstate.tandem"))], [["a", "b"], false]);
  }
});

test("other damage is refused and left untouched, even beside the copy from an interrupted write", async (t) => {
  const { file, user } = setUp(t);
  const { state } = await user.run((session) => create(session, "a"));
  const whole = serializeState(state);
  for (const [damaged, copy] of [[whole.subarray(0, 100)], [Buffer.from("{ edited by hand"), whole]]) {
    fs.writeFileSync(file(), damaged);
    if (copy) fs.mkdirSync(file("terraform.tfstate.tandem"));
    if (copy) fs.writeFileSync(file("terraform.tfstate.tandem/writing"), copy);
    await assert.rejects(user.open(), /terraform.tfstate could not be parsed as JSON/);
    assert.deepEqual(fs.readFileSync(file()), damaged);
  }
});

test("a run whose state file is replaced under it stops, and does not write to either file", async (t) => {
  const { file, user } = setUp(t);
  const session = await user.open();
  await create(session, "a");
  fs.writeFileSync(file("other"), "");
  fs.renameSync(file("other"), file());
  await assert.rejects(create(session, "b"), /deleted or replaced/);
  assert.match((await session.close())[0].summary, /lock was lost/);
  assert.equal(fs.readFileSync(file(), "utf8"), "");
  assert.deepEqual(namesIn((await user.run(() => undefined)).state), ["a"]);
});

test("a journal's copy brings nothing back, even after another tool has dropped the note of its merging", async (t) => {
  const { file, user } = setUp(t);
  const lastWeek = { ...user.around.clock, now: () => Date.now() - 7 * 86_400_000 };
  const lockSettings = { ...user.around.lockSettings, snapshotMs: 60_000 };
  await user.run(
    async (session) => {
      await create(session, "a");
      fs.cpSync(file("terraform.tfstate.tandem"), file("cache"), { recursive: true });
    },
    { clock: lastWeek, lockSettings },
  );
  const state = JSON.parse(fs.readFileSync(file(), "utf8"));
  fs.writeFileSync(file(), JSON.stringify({ ...state, serial: state.serial + 1, resources: [] }));
  fs.cpSync(file("cache"), file("terraform.tfstate.tandem"), { recursive: true });
  assert.deepEqual(namesIn(await user.read()), []);
  await assert.rejects(user.open(), /were not merged/);
});
