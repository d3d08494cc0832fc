// What can befall applies that share a state. The plain story is in concurrent.test.ts.
import { describe } from "node:test";
import { concurrentContract, concurrentMishaps } from "../../support/backends/concurrent-contract.ts";
import { azureSite, gcsSite, localSite, pgSite, s3Sites, shared } from "../../support/backends/sites.ts";
import { needsTools } from "../../support/tools.ts";

const s3 = shared(s3Sites);

describe("several applies at once", { ...needsTools, concurrency: 2 }, () => {
  concurrentMishaps("local", localSite);
  concurrentMishaps("gcs", shared(gcsSite));
  concurrentMishaps("pg", shared(pgSite));
  concurrentMishaps("azurerm", shared(azureSite), "15s");
  concurrentMishaps("s3 with a lock file", async () => (await s3()).lockFile, "8s");
  concurrentContract("s3 with DynamoDB", async () => (await s3()).dynamo);
  concurrentContract("s3 with both locks", async () => (await s3()).both);
});
