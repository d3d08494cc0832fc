import { basicContract } from "../../support/backends/contract.ts";
import { localSite } from "../../support/backends/sites.ts";
basicContract("local", localSite);
