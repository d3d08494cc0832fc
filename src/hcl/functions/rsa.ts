import { constants, createPrivateKey, privateDecrypt } from "node:crypto";
import type { KeyObject } from "node:crypto";
import { reject } from "./arguments.ts";

const OPENSSH_PEM = /-----BEGIN OPENSSH PRIVATE KEY-----([^-]*)-----END/;
const OPENSSH_MAGIC = "openssh-key-v1\0";
const MIN_PADDING_BYTES = 10;

/** Splits SSH's length-prefixed fields, after skipping some bytes. Returns the fields, and then what is left. */
function sshFields(bytes: Buffer, skip: number, count: number): Buffer[] {
  const fields: Buffer[] = [];
  for (let left = count; left > 0; left--) {
    const end = skip + 4 + bytes.readUInt32BE(skip);
    fields.push(bytes.subarray(skip + 4, end));
    skip = end;
  }
  return [...fields, bytes.subarray(skip)];
}

/** Node reads PKCS #1 and #8, but not the format that `ssh-keygen` writes. */
function openSshKey(base64: string): KeyObject {
  const [cipher, , , keys] = sshFields(Buffer.from(base64, "base64"), OPENSSH_MAGIC.length, 3);
  const [algorithm, ...parts] = sshFields(sshFields(keys!, 4, 2)[1]!, 8, 7);
  if (cipher!.toString() !== "none" || algorithm!.toString() !== "ssh-rsa") throw new Error("unsupported key");
  const [n, e, d, qi, p, q] = parts.slice(0, 6).map((part) => BigInt(`0x${part.toString("hex")}`));
  const numbers = Object.entries({ n, e, d, qi, p, q, dp: d! % (p! - 1n), dq: d! % (q! - 1n) }).map(
    ([name, number]) => {
      const hex = number!.toString(16);
      return [name, Buffer.from(hex.length % 2 === 0 ? hex : `0${hex}`, "hex").toString("base64url")] as const;
    },
  );
  return createPrivateKey({ format: "jwk", key: { kty: "RSA", ...Object.fromEntries(numbers) } });
}

function parseKey(pem: string): KeyObject | undefined {
  try {
    const openSsh = OPENSSH_PEM.exec(pem);
    return openSsh ? openSshKey(openSsh[1]!) : createPrivateKey({ key: pem, passphrase: "" });
  } catch {
    return undefined;
  }
}

function decryptBlock(key: KeyObject, ciphertext: Buffer): Buffer | undefined {
  try {
    return privateDecrypt({ key, padding: constants.RSA_NO_PADDING }, ciphertext);
  } catch {
    return undefined;
  }
}

/** Node no longer removes PKCS #1 v1.5 padding, for fear of timing attacks on servers, so that is done here. */
export function rsaDecrypt(ciphertext: Buffer, pem: string): Buffer {
  const key = parseKey(pem);
  if (key?.asymmetricKeyType !== "rsa")
    reject("invalid private key: an unencrypted RSA key in PEM form is required", 1);
  const block = decryptBlock(key, ciphertext);
  const paddingEnd = block?.indexOf(0, 2) ?? -1;
  if (block?.readUInt16BE(0) !== 2 || paddingEnd < MIN_PADDING_BYTES) reject("failed to decrypt: decryption error");
  return block.subarray(paddingEnd + 1);
}
