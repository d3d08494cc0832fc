// Tandem's own HTTP/2 client, against Node's server.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import http2 from "node:http2";
import net from "node:net";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { Channel } from "../../src/providers/plugin/wire/channel.ts";
import { Http2Client } from "../../src/providers/plugin/wire/http2.ts";
import { listen } from "../support/ports.ts";

async function connected(t, server) {
  const client = new Http2Client(net.connect(await listen(server), "127.0.0.1").setNoDelay());
  t.after(() => (client.destroy(), server.close()));
  await client.ready;
  return new Channel(client);
}

function serving(t, handle, options = {}) {
  const server = http2.createServer(options).on("stream", (stream, headers) => {
    stream.on("error", () => {});
    void handle(stream, headers[":path"]);
  });
  return connected(t, server);
}

async function echo(stream) {
  const body = await buffer(stream.iterator({ destroyOnReturn: false }));
  stream.respond({ ":status": 200 }, { waitForTrailers: true });
  stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": "0" })).end(body);
}

const refuse = (stream, message) =>
  stream.respond({ ":status": 200, "grpc-status": "3", "grpc-message": message }, { endStream: true });

test("large calls at once keep within the server's windows and its limit on streams", async (t) => {
  const channel = await serving(t, echo, {
    settings: { maxConcurrentStreams: 3, initialWindowSize: 20_000 },
    paddingStrategy: http2.constants.PADDING_STRATEGY_ALIGNED,
  });
  const bodies = Array.from({ length: 20 }, (_, i) => randomBytes(1 + i * 31_000));
  const replies = await Promise.all(bodies.map((body) => channel.call("/echo", { 1: body })));
  for (const [i, reply] of replies.entries()) assert.ok(reply.bytes(1)!.equals(bodies[i]));
  assert.equal(channel.busy, false);
});

test("messages survive header compression: every character, repeats, and more than one frame", async (t) => {
  const printable = Array.from({ length: 95 }, (_, i) => String.fromCharCode(32 + i));
  // Common letters around each make the server choose the Huffman code.
  const messages = [...printable, ...printable].map((character) => `aaaaaaaaaa${character}eeeeeeeeee`);
  messages.push("long ".repeat(9000).trim(), ...messages);
  const channel = await serving(t, (stream, path) => refuse(stream, messages[path.slice(1)]));
  for (const [i, message] of messages.entries()) {
    if (!message.includes("%")) await assert.rejects(channel.call(`/${i}`, {}), { status: 3, message });
  }
});

test("a call refused before it is all sent, or reset, leaves the connection usable", async (t) => {
  const handlers = {
    "/refuse": (stream) => refuse(stream, "no"),
    "/reset": (stream) => stream.close(2),
    "/echo": echo,
  };
  const channel = await serving(t, (stream, path) => handlers[path](stream));
  await assert.rejects(channel.call("/refuse", { 1: randomBytes(1_000_000) }), { message: "no" });
  await assert.rejects(channel.call("/reset", {}), { message: "the call was cut off" });
  assert.equal((await channel.call("/echo", { 1: "still" })).text(1), "still");
});

test("a reply over the limit is refused by its first bytes, and leaves the connection usable", async (t) => {
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(512 * 1024 * 1024 + 1, 1);
  const channel = await serving(t, (stream, path) => {
    if (path === "/echo") return echo(stream);
    stream.respond({ ":status": 200 });
    return stream.write(prefix.subarray(0, 2), () => stream.write(prefix.subarray(2)));
  });
  await assert.rejects(channel.call("/huge", {}), /larger than the limit of 512 MiB/);
  assert.equal((await channel.call("/echo", { 1: "still" })).text(1), "still");
});

test("a lost connection tells a call that was sent from one that was not", async (t) => {
  const channel = await serving(t, (stream) => stream.session.destroy(), { settings: { maxConcurrentStreams: 1 } });
  const [first, second] = [channel.call("/a", {}), channel.call("/b", {})];
  await Promise.all([assert.rejects(first, { sent: true }), assert.rejects(second, { sent: false })]);
});

test("a server that winds down still answers, and the connection then closes", async (t) => {
  const channel = await serving(t, (stream, path) => path === "/echo" && (stream.session.goaway(), echo(stream)));
  channel.subscribe("/endless");
  assert.equal((await channel.call("/echo", { 1: "last" })).text(1), "last");
  await channel.closed;
});

test("a malformed frame closes the connection", async (t) => {
  const [settings, shortWindowUpdate] = ["000000040000000000", "00000108000000000000"];
  const server = net.createServer((socket) => socket.resume().write(Buffer.from(settings + shortWindowUpdate, "hex")));
  await (
    await connected(t, server)
  ).closed;
});
