/** gRPC over one HTTP/2 session: single requests and replies, and one kind of stream. */
import type { ClientHttp2Session, ClientHttp2Stream, IncomingHttpHeaders } from "node:http2";
import type { Socket } from "node:net";
import { encodeMessage, MalformedMessage, Message } from "./protobuf.ts";
import type { Fields } from "./protobuf.ts";

const PREFIX_BYTES = 5;
const MAX_REPLY_BYTES = 512 * 1024 * 1024;

const CUT_OFF = { "grpc-status": "1", "grpc-message": "the call was cut off" };

export const GRPC_STATUS = { tooLarge: 8, unimplemented: 12 } as const;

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
  private readonly session: ClientHttp2Session;
  private readonly socket: Socket;
  /** For each call that awaits its reply, how to end it when the connection is gone. */
  private readonly awaiting = new Set<() => void>();
  private markClosed = ignore;
  private probing: Promise<void> | undefined;

  constructor(session: ClientHttp2Session, socket: Socket) {
    this.session = session;
    this.socket = socket;
    this.closed = new Promise((resolve) => (this.markClosed = resolve));
    const end = (): void => this.destroy();
    session.on("error", end).on("close", end);
    socket.on("error", end).on("close", end);
  }

  get open(): boolean {
    return !this.session.closed && !this.session.destroyed;
  }

  get busy(): boolean {
    return this.awaiting.size > 0;
  }

  call(path: string, request: Fields): Promise<Message> {
    if (!this.open) return Promise.reject(new ConnectionLost(false));
    return new Promise<Buffer>((resolve, reject) => {
      const stream = this.send(path, request);
      const chunks: Buffer[] = [];
      let size = 0;
      const finish = (headers: IncomingHttpHeaders): void => {
        const status = headers["grpc-status"];
        this.awaiting.delete(abandon);
        if (status === "0") resolve(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks));
        else reject(new CallRejected(Number(status), statusText(headers)));
      };
      let ending: IncomingHttpHeaders | undefined;
      const noteStatus = (headers: IncomingHttpHeaders): void => {
        if (headers["grpc-status"] !== undefined) ending = headers;
      };
      const abandon = (): void => {
        if (ending && isWholeFrame(Buffer.concat(chunks))) finish(ending);
        else reject(new ConnectionLost(true));
      };
      this.awaiting.add(abandon);
      stream.on("response", noteStatus).on("trailers", noteStatus);
      stream.on("data", (chunk: Buffer) => {
        size += chunk.length;
        if (size <= MAX_REPLY_BYTES) chunks.push(chunk);
        else stream.destroy();
      });
      stream.on("close", () => {
        if (ending) finish(ending);
        // A crash looks the same as a reset of this one stream, until the plugin is asked whether it lives.
        else void this.probe().then(() => finish(CUT_OFF));
      });
    }).then(unframe);
  }

  /** Reads a stream of messages for as long as the plugin sends it. With no listener they are discarded. */
  subscribe(path: string, listener?: (message: Message) => void): void {
    if (!this.open) return;
    const stream = this.send(path, {}).resume();
    // A session that the plugin winds down closes only when its streams have.
    this.session.once("goaway", () => stream.destroy());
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
   * Resolves when the plugin's transport answers, which may be never.
   *
   * It sends an empty SETTINGS frame, which must be acknowledged just as a PING is. Real pings will not do: Go's
   * gRPC server drops a client after a few of them with no reply in between, and that would cut off every slow call.
   */
  probe(): Promise<void> {
    return (this.probing ??= new Promise((resolve) => {
      if (!this.open) return;
      this.session.settings({}, (failure) => {
        if (failure) return;
        this.probing = undefined;
        resolve();
      });
    }));
  }

  /**
   * Fails the calls in flight itself. When the peer dies during a write, Node 20 can leave the session and its streams
   * destroyed without ever emitting `close`.
   */
  destroy(): void {
    this.session.destroy();
    this.socket.destroy();
    this.markClosed();
    // Replies that have already arrived are delivered first.
    setImmediate(() => {
      for (const abandon of this.awaiting) abandon();
      this.awaiting.clear();
    });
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

function isWholeFrame(frame: Buffer): boolean {
  return frame.length >= PREFIX_BYTES && frame[0] === 0 && frame.readUInt32BE(1) === frame.length - PREFIX_BYTES;
}

function unframe(frame: Buffer): Message {
  if (!isWholeFrame(frame)) throw new MalformedMessage("the reply is not one uncompressed message");
  return new Message(frame.subarray(PREFIX_BYTES));
}

function statusText(headers: IncomingHttpHeaders): string {
  const text = String(headers["grpc-message"] ?? `gRPC status ${String(headers["grpc-status"])}`);
  return text.replace(/(?:%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
}
