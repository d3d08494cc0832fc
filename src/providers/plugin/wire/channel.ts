/** gRPC over one HTTP/2 session: single requests and replies, and one kind of stream. */
import { ensure } from "../../../base/collections.ts";
import { encodeHeaders } from "./hpack.ts";
import type { Http2Headers } from "./hpack.ts";
import type { StreamEnding, Http2Client, Receiver } from "./http2.ts";
import { encodeProtobuf, MalformedMessage, Message } from "./protobuf.ts";
import type { ProtoMessage } from "./protobuf.ts";

const PREFIX_BYTES = 5;
const MAX_REPLY_MIB = 512;

export const GRPC_STATUS = { cancelled: 1, tooLarge: 8, unimplemented: 12 } as const;

/** The connection ended, so no reply will come. Unless `sent`, the plugin cannot have seen the request. */
export class ConnectionLost extends Error {
  readonly sent: boolean;

  constructor(sent: boolean) {
    super("the connection to the plugin was lost");
    this.sent = sent;
  }
}

/** The plugin lives, and ended the call with something other than a reply. */
export class CallRejected extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export class Channel {
  readonly closed: Promise<void>;
  readonly #client: Http2Client;
  readonly #headers = new Map<string, Buffer>();
  #calls = 0;
  #probing: Promise<void> | undefined;

  constructor(client: Http2Client) {
    this.#client = client;
    this.closed = client.closed;
  }

  get open(): boolean {
    return this.#client.open;
  }

  get busy(): boolean {
    return this.#calls > 0;
  }

  async call(path: string, request: ProtoMessage): Promise<Message> {
    if (!this.open) throw new ConnectionLost(false);
    const chunks: Buffer[] = [];
    let size = 0;
    let announced = 0;
    const tooLarge = (): boolean => Math.max(announced, size - PREFIX_BYTES) > MAX_REPLY_MIB * 1024 * 1024;
    const data = (chunk: Buffer): boolean => {
      const hadPrefix = size >= PREFIX_BYTES;
      chunks.push(chunk);
      size += chunk.length;
      if (!hadPrefix && size >= PREFIX_BYTES)
        announced = (chunks.length === 1 ? chunk : Buffer.concat(chunks)).readUInt32BE(1);
      return !tooLarge();
    };
    await this.#exchange(path, request, data, tooLarge);
    return unframe(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks));
  }

  /** A call whose reply is a series of messages. Resolves after the last. */
  async stream(path: string, request: ProtoMessage, listener: (message: Message) => void): Promise<void> {
    if (!this.open) throw new ConnectionLost(false);
    await this.#exchange(path, request, messagesTo(listener));
  }

  async #exchange(
    path: string,
    request: ProtoMessage,
    data: Receiver["data"],
    tooLarge?: () => boolean,
  ): Promise<void> {
    this.#calls++;
    try {
      const ending = await new Promise<StreamEnding>((end) => this.#send(path, request, { data, end }));
      if (tooLarge?.()) throw new MalformedMessage(`the reply is larger than the limit of ${MAX_REPLY_MIB} MiB`);
      if (ending === "lost" || ending === "unsent") throw new ConnectionLost(ending === "lost");
      if (ending === "reset" || ending["grpc-status"] === undefined) throw await this.#explainCutOff();
      if (ending["grpc-status"] !== "0") throw new CallRejected(Number(ending["grpc-status"]), statusText(ending));
    } finally {
      this.#calls--;
    }
  }

  /** Reads a stream of messages for as long as the plugin sends it. With no listener they are discarded. */
  subscribe(path: string, listener?: (message: Message) => void): void {
    if (!this.open) return;
    const data = listener ? messagesTo(listener) : () => true;
    this.#send(path, {}, { endless: true, data, end: () => {} });
  }

  /**
   * Resolves when the plugin's transport answers, which may be never.
   *
   * Real pings will not do: Go's gRPC server drops a client after a few of them with no reply in between, and that
   * would cut off every slow call.
   */
  probe(): Promise<void> {
    return (this.#probing ??= this.#client.roundTrip().then(() => (this.#probing = undefined)));
  }

  /** A crash can look the same as a reset of this one stream, until the plugin is asked whether it lives. */
  #explainCutOff(): Promise<Error> {
    return Promise.race([
      this.probe().then(() => new CallRejected(GRPC_STATUS.cancelled, "the call was cut off")),
      this.closed.then(() => new ConnectionLost(true)),
    ]);
  }

  #send(path: string, request: ProtoMessage, receiver: Receiver): void {
    const frame = encodeProtobuf(request, PREFIX_BYTES);
    frame[0] = 0;
    frame.writeUInt32BE(frame.length - PREFIX_BYTES, 1);
    this.#client.request(
      ensure(this.#headers, path, () => requestHeaders(path)),
      frame,
      receiver,
    );
  }
}

function messagesTo(listener: (message: Message) => void): Receiver["data"] {
  let buffered = Buffer.alloc(0);
  return (chunk) => {
    buffered = Buffer.concat([buffered, chunk]);
    while (buffered.length >= PREFIX_BYTES && buffered.length >= PREFIX_BYTES + buffered.readUInt32BE(1)) {
      const end = PREFIX_BYTES + buffered.readUInt32BE(1);
      try {
        listener(unframe(buffered.subarray(0, end)));
      } catch (thrown) {
        if (!(thrown instanceof MalformedMessage)) throw thrown;
      }
      buffered = buffered.subarray(end);
    }
    return true;
  };
}

function requestHeaders(path: string): Buffer {
  const target = { ":method": "POST", ":scheme": "https", ":authority": "localhost", ":path": path };
  return encodeHeaders({ ...target, "content-type": "application/grpc", te: "trailers" });
}

function isWholeFrame(frame: Buffer): boolean {
  return frame.length >= PREFIX_BYTES && frame[0] === 0 && frame.readUInt32BE(1) === frame.length - PREFIX_BYTES;
}

function unframe(frame: Buffer): Message {
  if (!isWholeFrame(frame)) throw new MalformedMessage("the reply is not one uncompressed message");
  return new Message(frame.subarray(PREFIX_BYTES));
}

function statusText(headers: Http2Headers): string {
  const text = headers["grpc-message"] ?? `gRPC status ${headers["grpc-status"]}`;
  return text.replace(/(?:%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
}
