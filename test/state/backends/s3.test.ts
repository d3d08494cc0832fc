import { describe } from "node:test";
import { basicContract, networkContract } from "../../support/backends/contract.ts";
import { s3Sites, shared } from "../../support/backends/sites.ts";

const sites = shared(s3Sites);
describe("s3", { concurrency: 4 }, () => {
  for (const kind of ["lockFile", "dynamo", "both"]) {
    basicContract(kind, async () => (await sites())[kind]);
    networkContract(kind, async () => (await sites())[kind]);
  }
});
