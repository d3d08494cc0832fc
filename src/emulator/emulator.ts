/** A Google Cloud in memory: the front end with every API attached. `server.ts` puts it on a port. */
import { FrontEnd, type FrontEndOptions } from "./core/front-end.ts";
import { Projects } from "./projects.ts";
import { Objects } from "./storage/objects.ts";
import { Storage, type StorageOptions } from "./storage/storage.ts";
import { Uploads } from "./storage/uploads.ts";

export type EmulatorOptions = FrontEndOptions & StorageOptions;

export class Emulator extends FrontEnd {
  readonly projects: Projects;
  readonly storage: Storage;
  readonly uploads: Uploads;

  constructor(options: EmulatorOptions) {
    super(options);
    this.projects = new Projects(this);
    this.storage = new Storage(this, this.projects, options);
    this.uploads = new Uploads(this, this.storage, new Objects(this, this.storage));
  }
}
