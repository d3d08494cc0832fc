/** A Google Cloud in memory: the front end with every API attached. `server.ts` puts it on a port. */
import { type AccountOptions, Accounts } from "./accounts.ts";
import { FrontEnd, type FrontEndOptions } from "./core/front-end.ts";
import { Gke } from "./gke/gke.ts";
import type { GkeOptions } from "./gke/operations.ts";
import { Projects } from "./projects.ts";
import { Objects } from "./storage/objects.ts";
import { addPolicyRoutes } from "./storage/policies.ts";
import { Storage, type StorageOptions } from "./storage/storage.ts";
import { Uploads } from "./storage/uploads.ts";

export type EmulatorOptions = FrontEndOptions & StorageOptions & AccountOptions & GkeOptions;

export class Emulator extends FrontEnd {
  readonly projects: Projects;
  readonly accounts: Accounts;
  readonly storage: Storage;
  readonly uploads: Uploads;
  readonly gke: Gke;

  constructor(options: EmulatorOptions) {
    super(options);
    this.projects = new Projects(this);
    this.accounts = new Accounts(this, options);
    this.storage = new Storage(this, this.projects, options);
    addPolicyRoutes(this, this.storage, this.accounts);
    this.uploads = new Uploads(this, this.storage, new Objects(this, this.storage));
    this.gke = new Gke(this, options);
  }
}
