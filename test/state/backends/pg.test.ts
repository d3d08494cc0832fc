import { describe } from "node:test";
import { basicContract, networkContract } from "../../support/backends/contract.ts";
import { pgSite, shared } from "../../support/backends/sites.ts";

const site = shared(pgSite);
describe("pg", { concurrency: 4 }, () => {
  basicContract("pg", site);
  networkContract("pg", site);
});
