import type { View } from "../view/view.ts";
import { applySummaryLine } from "../summary.ts";
import { renderReport } from "./page.ts";
import { Timeline } from "./timeline.ts";
import type { Clock } from "../../base/clock.ts";

/** Passes everything on to `view`, and hands `save` the report just before the view closes. */
export function recordingView(view: View, clock: Clock, project: string, save: (page: string) => void): View {
  const timeline = new Timeline(clock);
  let outcome = { succeeded: false, headline: "Nothing was applied." };
  return {
    event(event) {
      if (event.type === "phase" && event.phase === "apply") outcome.headline = "The apply did not complete.";
      timeline.follow(event);
      view.event(event);
    },
    plan(plan, schemas, relevance, root) {
      view.plan(plan, schemas, relevance, root);
      if (root === undefined) timeline.pause();
    },
    roots(roots, stage) {
      view.roots(roots, stage);
      if (stage === "plan") timeline.pause();
    },
    applied(summary, outputs) {
      outcome = { succeeded: true, headline: summary ? applySummaryLine(summary) : "Refresh complete." };
      view.applied(summary, outputs);
    },
    diagnostics: (diagnostics) => view.diagnostics(diagnostics),
    savedPlan: (plan, root) => view.savedPlan(plan, root),
    nextStep: (planFile) => view.nextStep(planFile),
    flush: () => view.flush(),
    close() {
      try {
        save(renderReport(timeline.finish(), { project, ...outcome }));
      } finally {
        view.close();
      }
    },
  };
}
