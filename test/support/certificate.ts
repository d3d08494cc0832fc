import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { tempDir } from "./project.ts";

/** A self-signed certificate. `key` and `cert` are PEM, and `file` is for SSL_CERT_FILE. Its subject is `test`. */
export function selfSigned(t, names = "IP:127.0.0.1") {
  const dir = tempDir(t);
  const [keyFile, file] = [path.join(dir, "key.pem"), path.join(dir, "cert.pem")];
  const subject = ["-subj", "/CN=test", "-addext", `subjectAltName=${names}`];
  const newKey = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", keyFile];
  execFileSync("openssl", ["req", "-x509", ...newKey, ...subject, "-out", file], { stdio: "ignore" });
  return { key: fs.readFileSync(keyFile, "utf8"), cert: fs.readFileSync(file, "utf8"), file, keyFile };
}
