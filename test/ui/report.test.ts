import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { criticalPath } from "../../src/ui/report/analysis.ts";
import { renderReport } from "../../src/ui/report/page.ts";
import { Timeline } from "../../src/ui/report/timeline.ts";
import { tempDir } from "../support/project.ts";
import { virtualClock } from "../support/virtual-clock.ts";
import { launchChromium, needs } from "./browser.ts";
import { NETWORK_KEY, playTroubledApply, stepAt } from "./scripted-run.ts";

async function record(play) {
  const clock = virtualClock();
  const timeline = new Timeline(clock);
  await play((event) => timeline.follow(event), clock, timeline);
  return timeline.finish();
}

function runAtOnce(emit, step, earlier: number[] = []) {
  emit({ type: "step-queued", step, after: earlier });
  emit({ type: "step-started", step });
  emit({ type: "step-finished", step, result: "done" });
}

test("the critical path is found through a chain of 20,000 barriers", async () => {
  const { phases } = await record(async (emit, clock) => {
    emit({ type: "phase", phase: "apply" });
    runAtOnce(emit, stepAt(0, "a_b.first"));
    for (let id = 1; id <= 20_000; id++) emit({ type: "barrier", id, label: "", after: [id - 1] });
    await clock.sleep(1);
    runAtOnce(emit, stepAt(20_001, "a_b.last"), [20_000]);
  });
  assert.deepEqual(
    criticalPath(phases[0]!).map(({ step }) => step.address.name),
    ["first", "last"],
  );
});

test("the wait for approval is not part of the run", async () => {
  const { durationMs } = await record(async (emit, clock, timeline) => {
    await clock.sleep(5);
    timeline.pause();
    await clock.sleep(60_000);
    emit({ type: "phase", phase: "apply" });
    await clock.sleep(7);
  });
  assert.equal(durationMs, 12);
});

describe("in Chromium", needs("chromium"), () => {
  let browser;
  before(async () => (browser = await launchChromium()));
  after(() => browser?.close());

  async function open(t, play, project = "shop") {
    const file = path.join(tempDir(t), "report.html");
    const headline = "Apply complete! Resources: 10 added, 1 changed, 1 destroyed.";
    fs.writeFileSync(file, renderReport(await record(play), { project, succeeded: true, headline }));
    const page = await browser.newPage({ viewport: { width: 1200, height: 925 } });
    const noticed: string[] = [];
    page
      .on("pageerror", (thrown) => noticed.push(thrown.message))
      .on("console", (message) => noticed.push(message.text()));
    page.on("request", (request) => request.isNavigationRequest() || noticed.push(request.url()));
    await page.goto(pathToFileURL(file).href);
    return { page, noticed, texts: (selector) => page.locator(selector).allTextContents() };
  }

  test("the report ranks waits, shows the critical path, and filters and zooms", async (t) => {
    const { page, noticed, texts } = await open(t, playTroubledApply);
    if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });
    assert.equal((await texts("#delays code"))[0], NETWORK_KEY);
    assert.deepEqual(await texts("#delays b"), ["27s", "9.0s", "13s", "3.0s", "crash"]);
    const critical = await texts("#critical code");
    assert.deepEqual(
      critical.map((name) => name.split(".").at(-1)),
      ["main", 'to["edge"]', "main", "app", "shop"],
    );

    await page.check("#only-critical");
    assert.deepEqual(await texts("#rows code"), critical);
    await page.uncheck("#only-critical");
    await page.fill("#filter", "412");
    assert.deepEqual(await texts("#rows code"), ["google_storage_bucket_iam_member.reader"]);

    const retry = page.locator("#rows i.retry").last();
    const [box, lane] = [await retry.boundingBox(), await page.locator("#ticks").boundingBox()];
    assert.ok(Math.abs(box.width / lane.width - 9 / 115) < 0.005, "a bar is as long as its share of the run");
    await retry.hover();
    assert.match(await page.textContent("#tip"), /Retrying 13s After a conflict: 412/);
    await page.mouse.down();
    await page.mouse.move(box.x + 2 * box.width, box.y);
    await page.mouse.up();
    assert.ok((await retry.boundingBox()).width > 3 * box.width);
    assert.deepEqual(noticed, []);
  });

  test("names and causes stay text", async (t) => {
    const hostile = `</script><!--<img src=x onerror="document.title='run'">$&`;
    const step = stepAt(1, `a_b.c[${JSON.stringify(hostile)}]`);
    const play = async (emit, clock) => {
      emit({ type: "phase", phase: "apply" });
      emit({ type: "step-waiting", step, reason: { kind: "conflict-key", key: hostile, behind: hostile } });
      emit({ type: "provider-crashed", provider: hostile, cause: hostile });
      await clock.sleep(10);
      runAtOnce(emit, step);
    };
    const { page, noticed, texts } = await open(t, play, hostile);
    await page.hover("#rows i.conflict");
    assert.deepEqual(await texts("code"), [hostile, hostile, ...Array(3).fill(step.address.text)]);
    assert.equal(await page.locator("img").count(), 0);
    assert.deepEqual(noticed, []);
  });

  test("every one of 20,000 steps can be scrolled to, with few on the page at once", async (t) => {
    const { page, texts } = await open(t, (emit) => {
      emit({ type: "phase", phase: "apply" });
      for (let id = 0; id < 20_000; id++) runAtOnce(emit, stepAt(id, `a_b.c[${id}]`));
    });
    await page.evaluate("scrollTo(0, document.body.scrollHeight)");
    await page.getByText("a_b.c[19999]").waitFor();
    assert.ok((await texts("#rows code")).length < 100);
  });
});
