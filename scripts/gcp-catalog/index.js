// Puts the gcp provider's catalog in dist/gcp. Generating it is slow, so the result is kept until its inputs change.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

const [GENERATOR, PROTOS, TARGET] = ["scripts/gcp-catalog", "node_modules/google-proto-files", "dist/gcp"];
const STAMP = path.join(TARGET, "inputs.sha256");

function inputsHash() {
  const hash = createHash("sha256").update(JSON.parse(fs.readFileSync(`${PROTOS}/package.json`, "utf8")).version);
  for (const name of fs.readdirSync(GENERATOR).sort()) hash.update(fs.readFileSync(path.join(GENERATOR, name)));
  return hash.digest("hex");
}

export async function buildCatalog() {
  const hash = inputsHash();
  if (fs.existsSync(STAMP) && fs.readFileSync(STAMP, "utf8") === hash) return;
  const cached = `node_modules/.cache/tandem/gcp-${hash.slice(0, 16)}`;
  if (!fs.existsSync(cached)) {
    fs.mkdirSync(path.dirname(cached), { recursive: true });
    const draft = fs.mkdtempSync(`${cached}-`);
    (await import("./generate.js")).generate(PROTOS, draft);
    fs.chmodSync(draft, 0o755);
    // Another build may have finished the same work meanwhile.
    if (fs.existsSync(cached)) fs.rmSync(draft, { recursive: true });
    else fs.renameSync(draft, cached);
  }
  fs.rmSync(TARGET, { recursive: true, force: true });
  fs.cpSync(cached, TARGET, { recursive: true });
  fs.writeFileSync(STAMP, hash);
}
