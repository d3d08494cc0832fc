/** The DynamoDB table of the s3 backend. It needs only the three permissions that Terraform does. */
import { randomUUID } from "node:crypto";
import { isSuccess } from "../../../cloud/http.ts";
import { StoreError, UNNAMED_LOCK } from "../../backend.ts";
import { formatLockInfo, parseLockInfo } from "../../lock/info.ts";
import { hashOf, idleMs, refusedBy } from "../remote.ts";
import type { Reply } from "../remote.ts";
import type { Aws } from "./aws.ts";
import type { LockRecord } from "./record-lock.ts";

type Texts = Readonly<Record<string, string | undefined>>;

interface Answer {
  readonly Item?: Readonly<Record<string, { readonly S?: string }>>;
  readonly __type?: string;
  readonly message?: string;
  readonly Message?: string;
}

const THROTTLED = /Throttling|ProvisionedThroughputExceeded|RequestLimitExceeded|TransactionConflict/;

function answerIn(reply: Reply): Answer {
  try {
    return (JSON.parse(reply.body.toString()) as Answer | null) ?? {};
  } catch {
    if (isSuccess(reply)) throw new StoreError("fatal", "DynamoDB's reply is not JSON.");
    return {};
  }
}

function attributes(texts: Texts): Record<string, { S: string }> {
  return Object.fromEntries(Object.entries(texts).flatMap(([name, S]) => (S === undefined ? [] : [[name, { S }]])));
}

/** Holds if each attribute has the given text, or is absent where that is undefined. */
function condition(expected: Texts): object {
  const entries = Object.entries(expected);
  if (entries.length === 0) return {};
  const values = attributes(Object.fromEntries(entries.map(([name, text]) => [`:${name}`, text])));
  const terms = entries.map(([name, text]) =>
    text === undefined ? `attribute_not_exists(${name})` : `${name} = :${name}`,
  );
  return {
    ConditionExpression: terms.join(" AND "),
    ...(Object.keys(values).length > 0 && { ExpressionAttributeValues: values }),
  };
}

export class Table {
  readonly #aws: Aws;
  readonly #name: string;

  constructor(aws: Aws, name: string) {
    this.#aws = aws;
    this.#name = name;
  }

  /** Undefined if the request's condition did not hold. */
  async #call(action: string, request: object): Promise<Reply | undefined> {
    const reply = await this.#aws.send("dynamodb", {
      method: "POST",
      url: `${this.#aws.endpoint("dynamodb")}/`,
      headers: { "content-type": "application/x-amz-json-1.0", "x-amz-target": `DynamoDB_20120810.${action}` },
      body: JSON.stringify({ TableName: this.#name, ...request }),
    });
    if (isSuccess(reply)) return reply;
    const { __type = "", message, Message } = answerIn(reply);
    const code = __type.slice(__type.indexOf("#") + 1);
    if (code === "ConditionalCheckFailedException") return undefined;
    const failure = refusedBy(reply, `${action} on table ${this.#name}: ${code}: ${message ?? Message ?? ""}`);
    throw THROTTLED.test(code) ? new StoreError("transient", failure.message) : failure;
  }

  async #put(item: Texts, expected: Texts = {}): Promise<boolean> {
    return (await this.#call("PutItem", { Item: attributes(item), ...condition(expected) })) !== undefined;
  }

  async #delete(LockID: string, expected: Texts = {}): Promise<void> {
    await this.#call("DeleteItem", { Key: attributes({ LockID }), ...condition(expected) });
  }

  lockItem(LockID: string): LockRecord {
    let seen: { readonly Info?: string; readonly date?: string } = {};
    return {
      read: async () => {
        const reply = (await this.#call("GetItem", { Key: attributes({ LockID }), ConsistentRead: true }))!;
        const { Item } = answerIn(reply);
        seen = { Info: Item?.Info?.S, date: reply.headers.date };
        if (!Item) return undefined;
        const info = parseLockInfo(seen.Info ?? "");
        return {
          id: info?.id ?? UNNAMED_LOCK,
          info,
          beat: Item.TandemBeat?.S,
          idleMs: idleMs(reply, Item.TandemRenewed?.S),
        };
      },
      // An item has no time of its own, so it is given the server's time at the read just before.
      swap: (info, found) => {
        const item = { LockID, Info: formatLockInfo(info), TandemBeat: randomUUID(), TandemRenewed: seen.date };
        return this.#put(item, found ? { TandemBeat: found.beat ?? "none" } : { LockID: undefined });
      },
      remove: () => this.#delete(LockID, { Info: seen.Info }),
    };
  }

  /**
   * The peers refuse a state that does not match its digest, and accept one that has none. So the digest is blanked
   * first, and filled in afterwards only if nobody has touched it since: a paused writer must not put back an old one.
   */
  async keepingDigest<T>(path: string, bytes: Uint8Array, write: () => Promise<T>): Promise<T> {
    const [LockID, TandemWrite] = [`${path}-md5`, randomUUID()];
    await this.#put({ LockID, TandemWrite });
    const result = await write();
    await this.#put({ LockID, Digest: hashOf("md5", bytes, "hex") }, { TandemWrite });
    return result;
  }

  removeDigest(path: string): Promise<void> {
    return this.#delete(`${path}-md5`);
  }
}
