// Draws the report's timeline. Only the rows in view exist, so that a run of 100,000 steps still scrolls.
const ROW_HEIGHT = 22;
const SIGNS = { create: "+", update: "~", delete: "−", wait: "‖" };

const byId = (id) => document.getElementById(id);
const { duration, activities, causes, crashes, rows } = JSON.parse(byId("data").textContent);
const steps = rows.map(([name, action, result, critical, spans]) => ({ name, action, result, critical, spans }));

let shown = steps;
let [from, to] = [0, duration || 1];
let dragStart;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function formatTime(ms, digits = 1) {
  if (ms < 1000) return `${Number(ms.toFixed(digits))}ms`;
  if (ms < 60_000) return `${Number((ms / 1000).toFixed(digits))}s`;
  return `${Math.floor(ms / 60_000)}m${Number(((ms % 60_000) / 1000).toFixed(digits - 1))}s`.replace("m0s", "m");
}

function placed(node, start, end) {
  const percent = (ms) => (100 * (Math.min(Math.max(ms, from), to) - from)) / (to - from);
  node.style.left = `${percent(start)}%`;
  if (end !== undefined) node.style.width = `${percent(end) - percent(start)}%`;
  return node;
}

function drawRow(step, index) {
  const bars = step.spans
    .filter(([, start, end]) => end >= from && start <= to)
    .map(([activity, start, end]) => placed(element("i", activities[activity][0]), start, end));
  const name = element("code", "", element("bdi", "", step.name));
  const label = element("span", "label", element("b", step.action, SIGNS[step.action] ?? "‹"), name);
  if (step.result !== "done") label.append(element("em", step.result, step.result));
  const row = element("div", step.critical ? "row critical" : "row", label, element("span", "lane", ...bars));
  row.dataset.index = index;
  return row;
}

function drawRows() {
  const list = byId("rows");
  const first = Math.min(Math.max(0, Math.floor(-list.getBoundingClientRect().top / ROW_HEIGHT) - 20), shown.length);
  const visible = shown.slice(first, first + Math.ceil(innerHeight / ROW_HEIGHT) + 40);
  list.style.height = `${shown.length * ROW_HEIGHT}px`;
  list.style.paddingTop = `${first * ROW_HEIGHT}px`;
  list.replaceChildren(...visible.map((step, i) => drawRow(step, first + i)));
}

function tickInterval() {
  const least = (to - from) / Math.max(2, byId("ticks").clientWidth / 80);
  const power = 10 ** Math.floor(Math.log10(least));
  const round = least > 10_000 ? [15, 30, 60, 120, 300, 600, 1800, 3600].map((seconds) => seconds * 1000) : [];
  return [...round, power, 2 * power, 5 * power, 10 * power].find((interval) => interval >= least);
}

function draw() {
  const interval = tickInterval();
  const ticks = [];
  for (let n = Math.ceil(from / interval); n * interval < to; n++) {
    ticks.push(placed(element("span", "tick", n === 0 ? "0" : formatTime(n * interval, 3)), n * interval));
  }
  const marks = crashes.filter((at) => at >= from && at <= to).map((at) => placed(element("span", "crash", "▼"), at));
  for (const mark of marks) mark.title = "A plugin crashed";
  byId("ticks").replaceChildren(...ticks, ...marks);

  const width = byId("ticks").clientWidth / (to - from);
  byId("rows").style.setProperty("--grid", `${interval * width}px`);
  byId("rows").style.setProperty("--shift", `${-from * width}px`);
  byId("shown").textContent = `${shown.length.toLocaleString("en")} shown · drag to zoom`;
  byId("reset").hidden = from === 0 && to >= duration;
  drawRows();
}

function filter() {
  const wanted = byId("filter").value.toLowerCase();
  const has = (text) => text.toLowerCase().includes(wanted);
  const causeMatches = causes.map(has);
  const matches = (step) =>
    has(step.name) || step.result === wanted || step.spans.some((span) => causeMatches[span[3]]);
  const onlyCritical = byId("only-critical").checked;
  shown = steps.filter((step) => (step.critical || !onlyCritical) && matches(step));
  draw();
}

function showTip(event) {
  const tip = byId("tip");
  const step = shown[event.target.closest(".row")?.dataset.index];
  tip.hidden = !step || dragStart !== undefined;
  if (tip.hidden) return;
  const totals = new Map();
  for (const [activity, start, end, cause] of step.spans) {
    const key = `${activity} ${cause}`;
    totals.set(key, [activity, cause, (totals.get(key)?.[2] ?? 0) + end - start]);
  }
  const lines = [...totals.values()].map(([activity, cause, ms]) => {
    const [className, label] = activities[activity];
    return element(
      "p",
      "",
      element("i", className),
      `${label} ${formatTime(ms)} `,
      element("span", "muted", causes[cause]),
    );
  });
  tip.replaceChildren(
    element("code", "", step.name),
    element("p", "muted", `${step.action} · ${step.result}`),
    ...lines,
  );
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
}

function timeAt({ clientX }) {
  const { left, width } = byId("ticks").getBoundingClientRect();
  return from + (to - from) * Math.min(1, Math.max(0, (clientX - left) / width));
}

const dragged = (event) => [dragStart, timeAt(event)].sort((a, b) => a - b);
const selection = element("span", "selection");

byId("timeline").addEventListener("pointerdown", (event) => {
  if (event.button === 0 && event.target.closest(".lane")) dragStart = timeAt(event);
});
byId("timeline").addEventListener("pointermove", (event) => {
  showTip(event);
  if (dragStart !== undefined) byId("ticks").append(placed(selection, ...dragged(event)));
});
byId("timeline").addEventListener("pointerleave", () => (byId("tip").hidden = true));
addEventListener("pointerup", (event) => {
  if (dragStart === undefined) return;
  const [start, end] = dragged(event);
  if (end - start > Math.max(1, (to - from) / 100)) [from, to] = [start, end];
  dragStart = undefined;
  draw();
});
byId("reset").addEventListener("click", () => {
  [from, to] = [0, duration || 1];
  draw();
});
byId("filter").addEventListener("input", filter);
byId("only-critical").addEventListener("change", filter);
addEventListener("scroll", drawRows, { passive: true });
addEventListener("resize", draw);
draw();
