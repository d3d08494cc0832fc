/** `tandem-iac/library`: plans, applies and destroys from a program of your own. */
import path from "node:path";
import type { Deployment, DeploymentOptions } from "./api.ts";
import { LocalDeployment } from "./deployment.ts";

export type * from "./api.ts";
export { DeploymentError } from "./api.ts";

/** Deployments share nothing, and neither read nor change the process's working directory or environment after this. */
export function deployment(options: DeploymentOptions): Deployment {
  const { dir, env = process.env, workspace, dataDir, lockScope } = options;
  const own = {
    ...env,
    ...(workspace && { TF_WORKSPACE: workspace }),
    ...(dataDir && { TF_DATA_DIR: dataDir }),
    ...(lockScope && { TANDEM_LOCK_SCOPE: lockScope }),
  };
  return new LocalDeployment({ cwd: path.resolve(dir), env: own }, options);
}
