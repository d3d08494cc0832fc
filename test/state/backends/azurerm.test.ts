import { describe } from "node:test";
import { basicContract, networkContract } from "../../support/backends/contract.ts";
import { azureSite, shared } from "../../support/backends/sites.ts";

const site = shared(azureSite);
describe("azurerm", { concurrency: 4 }, () => {
  basicContract("azurerm", site);
  networkContract("azurerm", site);
});
