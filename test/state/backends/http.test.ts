import { describe } from "node:test";
import { basicContract, networkContract } from "../../support/backends/contract.ts";
import { httpSite, shared } from "../../support/backends/sites.ts";

const site = shared(httpSite);
describe("http", { concurrency: 4 }, () => {
  basicContract("http", site);
  networkContract("http", site);
});
