/** gRPC over one HTTP/2 session: single requests and replies, and one kind of stream. */
import type { ClientHttp2Session, ClientHttp2Stream, IncomingHttpHeaders } from "node:http2";
import { encodeMessage, MalformedMessage, Message } from "./protobuf.ts";
import type { Fields } from "./protobuf.ts";

const PREFIX_BYTES = 5;
const MAX_REPLY_BYTES = 512 * 1024 * 1024;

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
  /** Calls that await a reply. */
  pending = 0;
  readonly closed: Promise<void>;
  private readonly session: ClientHttp2Session;
  private probing: Promise<boolean> | undefined;

  constructor(session: ClientHttp2Session) {
    this.session = session;
    // Every failure also closes the session and its streams, which is where it is handled.
    session.on("error", ignore);
    this.closed = new Promise((resolve) => session.once("close", resolve));
  }

  get open(): boolean {
    return !this.session.closed && !this.session.destroyed;
  }

  call(path: string, request: Fields): Promise<Message> {
    if (!this.open) return Promise.reject(new ConnectionLost(false));
    return new Promise<Buffer>((resolve, reject) => {
      const stream = this.send(path, request);
      const chunks: Buffer[] = [];
      let size = 0;
      let ending: IncomingHttpHeaders | undefined;
      const noteStatus = (headers: IncomingHttpHeaders): void => {
        if (headers["grpc-status"] !== undefined) ending = headers;
      };
      this.pending++;
      stream.on("response", noteStatus).on("trailers", noteStatus);
      stream.on("data", (chunk: Buffer) => {
        size += chunk.length;
        if (size <= MAX_REPLY_BYTES) chunks.push(chunk);
        else stream.destroy();
      });
      stream.on("close", () => {
        if (!ending) {
          // A crash looks the same as a reset of this one stream, until the plugin is asked whether it lives.
          void this.probe().then((alive) => {
            this.pending--;
            reject(alive ? new CallRejected(GRPC_STATUS.cancelled, "the call was cut off") : new ConnectionLost(true));
          });
          return;
        }
        this.pending--;
        if (ending["grpc-status"] === "0") resolve(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks));
        else reject(new CallRejected(Number(ending["grpc-status"]), statusText(ending)));
      });
    }).then(unframe);
  }

  /** Reads a stream of messages for as long as the plugin sends it. With no listener they are discarded. */
  subscribe(path: string, listener?: (message: Message) => void): void {
    const stream = this.send(path, {}).resume();
    if (!listener) return;
    let buffered = Buffer.alloc(0);
    stream.on("data", (chunk: Buffer) => {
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
    });
  }

  /**
   * Resolves to true when the plugin's transport answers, or to false when the connection ends.
   *
   * It sends an empty SETTINGS frame, which must be acknowledged just as a PING is. Real pings will not do: Go's
   * gRPC server drops a client after a few of them with no reply in between, and that would cut off every slow call.
   */
  probe(): Promise<boolean> {
    if (!this.open) return this.closed.then(() => false);
    this.probing ??= new Promise<boolean>((resolve) => {
      const lost = (): void => resolve(false);
      this.session.once("close", lost).settings({}, (failure) => {
        if (failure) return;
        this.session.off("close", lost);
        this.probing = undefined;
        resolve(true);
      });
    });
    return this.probing;
  }

  destroy(): void {
    this.session.destroy();
  }

  private send(path: string, request: Fields): ClientHttp2Stream {
    const frame = encodeMessage(request, PREFIX_BYTES);
    frame[0] = 0;
    frame.writeUInt32BE(frame.length - PREFIX_BYTES, 1);
    const headers = { ":method": "POST", ":path": path, "content-type": "application/grpc", te: "trailers" };
    return this.session.request(headers).on("error", ignore).end(frame);
  }
}

function ignore(): void {}

function unframe(frame: Buffer): Message {
  if (frame.length < PREFIX_BYTES || frame[0] !== 0 || frame.readUInt32BE(1) !== frame.length - PREFIX_BYTES) {
    throw new MalformedMessage("the reply is not one uncompressed message");
  }
  return new Message(frame.subarray(PREFIX_BYTES));
}

function statusText(headers: IncomingHttpHeaders): string {
  const text = String(headers["grpc-message"] ?? `gRPC status ${String(headers["grpc-status"])}`);
  return text.replace(/(?:%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
}
