import { describe } from "node:test";
import { basicContract, networkContract } from "../../support/backends/contract.ts";
import { gcsSite, shared } from "../../support/backends/sites.ts";

const site = shared(gcsSite);
describe("gcs", { concurrency: 4 }, () => {
  basicContract("gcs", site);
  networkContract("gcs", site);
});
