/** The library's operations on all the roots beneath a folder. */
import { type Diagnostic, DiagnosticError, fail, hasErrors } from "../base/diagnostics.ts";
import { relevanceIn } from "../config/relevance.ts";
import { accept, type RunContext } from "../service/context.ts";
import type { InitRequest } from "../service/init.ts";
import type { ChangeRequest } from "../service/request.ts";
import type { RootsReviewer } from "../service/roots/run.ts";
import { testLoader } from "../testing/files/loader.ts";
import { isComplete, renderRootPlan, renderRoots, type RootReport, totalCounts } from "../ui/roots.ts";
import { PLAIN } from "../ui/style.ts";
import type * as api from "./api.ts";
import { DeploymentError } from "./api.ts";
import { type LibraryCall, operate, problemOf, type WorkingDirectory } from "./operation.ts";
import { plainOutputs, plainSummary } from "./values.ts";

type Options = api.RootsOptions & { readonly destroy?: boolean };

/** Turn a call's options, with the deployment's own, into what the service takes. */
interface Requests {
  readonly change: (options: Options) => ChangeRequest;
  readonly init: (options: api.InitOptions) => InitRequest;
}

/** Gathers what one call's roots have to say. Errors wait for its end, since other roots are still at work. */
class Gathered {
  readonly details = new Map<string, Partial<api.RootResult>>();
  roots: api.RootsResult["roots"] | undefined;
  readonly #errors: Diagnostic[] = [];

  reviewer(context: RunContext): Pick<RootsReviewer, "applied" | "report"> {
    return {
      applied: (root, { done, outputs }) =>
        void this.details.set(root, { ...plainSummary(done), outputs: plainOutputs(outputs) }),
      report: (diagnostics) => {
        this.#errors.push(...diagnostics.filter(({ severity }) => severity === "error"));
        accept(
          context,
          diagnostics.filter(({ severity }) => severity !== "error"),
        );
      },
    };
  }

  result(reports: readonly RootReport[], { warnings }: LibraryCall): api.RootsResult {
    const roots = Object.fromEntries(
      reports.map(({ name, status, because, counts }) => [
        name,
        { status, because, counts, changes: [], ...this.details.get(name) },
      ]),
    );
    this.roots = roots;
    if (this.#errors.length > 0) throw new DiagnosticError(this.#errors);
    return { roots, counts: totalCounts(reports), complete: isComplete(reports), warnings: warnings() };
  }
}

export class LocalRoots implements api.Roots {
  readonly #place: WorkingDirectory;
  readonly #filter: api.RootFilter;
  readonly #requests: Requests;

  constructor(place: WorkingDirectory, filter: api.RootFilter, requests: Requests) {
    this.#place = place;
    this.#filter = filter;
    this.#requests = requests;
  }

  init(options: api.InitOptions = {}): Promise<void> {
    return this.#operate(options, async ({ context }) => {
      const { initAll } = await import("../service/roots/each.ts");
      await initAll(context, this.#requests.init(options), this.#filter, (_code, message, root) =>
        context.emit({ type: "notice", message, root }),
      );
    });
  }

  validate(options: api.RunOptions = {}): Promise<api.Validation> {
    const work = async ({ context }: LibraryCall): Promise<api.Validation> => {
      const { validateAll } = await import("../service/roots/each.ts");
      const { diagnostics } = await validateAll(context, this.#filter, testLoader());
      context.signal.throwIfAborted();
      return { valid: !hasErrors(diagnostics), problems: diagnostics.map(problemOf) };
    };
    return this.#operate(options, work, { usesState: false });
  }

  outputs(options: api.RunOptions = {}): Promise<Record<string, api.Outputs>> {
    return this.#operate(options, async ({ context }) => {
      const byRoot = await (await import("../service/roots/each.ts")).outputsOfAll(context, this.#filter);
      return Object.fromEntries(Array.from(byRoot, ([root, outputs]) => [root, plainOutputs(outputs)]));
    });
  }

  plan(options: Options = {}): Promise<api.RootsPlan> {
    return this.#operate(options, async (call, gathered) => {
      const texts = new Map<string, string>();
      const show: RootsReviewer["show"] = (root, { plan, project, engine: { schema } }) => {
        if (!plan) return;
        gathered.details.set(root, plainSummary(plan));
        texts.set(root, renderRootPlan(root, plan, schema, PLAIN, relevanceIn(project.configuration, plan, schema)));
      };
      const { planRoots } = await import("../service/roots/run.ts");
      const { roots, diagnostics, file } = await planRoots(call.context, this.#requests.change(options), {
        filter: this.#filter,
        save: true,
        show,
      });
      gathered.reviewer(call.context).report(diagnostics);
      const text = roots.map(({ name }) => texts.get(name) ?? "").join("") + renderRoots(roots, "plan", PLAIN);
      return { ...gathered.result(roots, call), hasChanges: roots.some((root) => root.hasChanges), text, file: file! };
    });
  }

  apply(options: Options = {}): Promise<api.RootsResult> {
    return this.#operate(options, async (call, gathered) => {
      const { applied, report } = gathered.reviewer(call.context);
      const approve: RootsReviewer["approve"] = (_roots, diagnostics) => {
        // The apply checks again, and only its verdict then matters.
        report(diagnostics.filter(({ code }) => code !== "check-assertion"));
        return true;
      };
      const { applyRoots } = await import("../service/roots/run.ts");
      const reviewer = { show: () => {}, approve, applied, report };
      return gathered.result(
        await applyRoots(call.context, this.#requests.change(options), this.#filter, reviewer),
        call,
      );
    });
  }

  destroy(options: api.RootsOptions = {}): Promise<api.RootsResult> {
    return this.apply({ ...options, destroy: true });
  }

  applyPlan({ file }: Pick<api.Plan, "file">, options: api.RootsOptions = {}): Promise<api.RootsResult> {
    return this.#operate(options, async (call, gathered) => {
      const { parseRootsFile } = await import("../service/roots/saved-plan.ts");
      const { applySavedRoots } = await import("../service/roots/saved-run.ts");
      const saved = parseRootsFile(call.context, Buffer.from(file), "the plan");
      const reviewer = { ...gathered.reviewer(call.context), show: () => {} };
      return gathered.result(
        await applySavedRoots(call.context, saved, this.#requests.change(options), reviewer),
        call,
      );
    });
  }

  async #operate<T>(
    options: api.RunOptions,
    work: (call: LibraryCall, gathered: Gathered) => Promise<T>,
    needs?: { readonly usesState: boolean },
  ): Promise<T> {
    const gathered = new Gathered();
    try {
      return await operate(
        this.#place,
        options,
        (call) => {
          // To the service, no path means every root. A list that happens to be empty must not.
          if (this.#filter.paths?.length === 0)
            fail("No paths", "The list of paths is empty. To take in every root, leave it out.");
          return work(call, gathered);
        },
        needs,
      );
    } catch (thrown) {
      if (thrown instanceof DeploymentError && gathered.roots) thrown.roots = gathered.roots;
      throw thrown;
    }
  }
}
