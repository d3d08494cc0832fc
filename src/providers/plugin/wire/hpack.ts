/** As much of HTTP/2's header compression (RFC 7541) as a gRPC client needs. */
import { MalformedMessage } from "./protobuf.ts";

export type Http2Headers = Record<string, string | undefined>;

const STATIC_ENTRIES = 61;
/** The most that fit in a table of the default size. Keeping an entry longer than the server does is harmless. */
const MAX_DYNAMIC_ENTRIES = 128;
const MAX_INTEGER_SHIFT = 21;

/** The Huffman code is canonical, so its symbols by length define it. gRPC's headers hold only ASCII. */
const SYMBOLS_BY_LENGTH: Readonly<Record<number, string>> = {
  5: "012aceiost",
  6: " %-./3456789=A_bdfghlmnpru",
  7: ":BCDEFGHIJKLMNOPQRSTUVWYjkqvwxyz",
  8: "&*,;XZ",
  10: '!"()?',
  11: "'+|",
  12: "#>",
  13: "\0$@[]~",
  14: "^}",
  15: "<`{",
  19: "\\",
};
const LONGEST_CODE = 19;

/** Stops at the first symbol that is not ASCII. */
function decodeHuffman(bytes: Buffer): string {
  let text = "";
  // How many bits of this code have been read, and how far they are past the first code of that length.
  let [length, offset] = [0, 0];
  for (let bit = 0; bit < bytes.length * 8 && length < LONGEST_CODE; bit++) {
    offset = offset * 2 + ((bytes[bit >> 3]! >> (7 - (bit & 7))) & 1);
    const symbols = SYMBOLS_BY_LENGTH[++length] ?? "";
    if (offset >= symbols.length) {
      offset -= symbols.length;
      continue;
    }
    text += symbols[offset];
    length = offset = 0;
  }
  return text;
}

/** Plain literals, which depend on nothing sent before. Names and values are shorter than 127 bytes. */
export function encodeHeaders(headers: Readonly<Record<string, string>>): Buffer {
  const literal = (text: string): string => String.fromCharCode(text.length) + text;
  const fields = Object.entries(headers).map(([name, value]) => `\0${literal(name)}${literal(value)}`);
  return Buffer.from(fields.join(""), "latin1");
}

/** Must be given every header block of a connection, in order. Names from the static table, none gRPC's, read as "". */
export class HeaderDecoder {
  readonly #table: (readonly [name: string, value: string])[] = [];
  #block: Buffer = Buffer.alloc(0);
  #at = 0;

  decode(block: Buffer): Http2Headers {
    this.#block = block;
    this.#at = 0;
    const headers: Http2Headers = {};
    while (this.#at < block.length) {
      const first = block[this.#at]!;
      const isTableSize = first >> 5 === 1;
      if (isTableSize) {
        this.#integer(5);
        continue;
      }
      const entry = first & 0x80 ? this.#entry(this.#integer(7)) : this.#literal((first & 0x40) !== 0);
      if (entry[0].startsWith("grpc-")) headers[entry[0]] = entry[1];
    }
    return headers;
  }

  #entry(index: number): readonly [string, string] {
    const entry = index <= STATIC_ENTRIES ? (["", ""] as const) : this.#table[index - STATIC_ENTRIES - 1];
    if (!entry) throw new MalformedMessage("a header refers to one that was not sent");
    return entry;
  }

  #literal(remember: boolean): readonly [string, string] {
    const index = this.#integer(remember ? 6 : 4);
    const entry = [index === 0 ? this.#text() : this.#entry(index)[0], this.#text()] as const;
    if (remember && this.#table.unshift(entry) > MAX_DYNAMIC_ENTRIES) this.#table.pop();
    return entry;
  }

  #text(): string {
    const isHuffman = (this.#block[this.#at] ?? 0) >= 0x80;
    const length = this.#integer(7);
    const bytes = this.#block.subarray(this.#at, (this.#at += length));
    if (bytes.length < length) throw new MalformedMessage("a header overruns its block");
    return isHuffman ? decodeHuffman(bytes) : bytes.toString("latin1");
  }

  #integer(prefixBits: number): number {
    const full = (1 << prefixBits) - 1;
    let value = this.#byte() & full;
    if (value < full) return value;
    for (let shift = 0; shift <= MAX_INTEGER_SHIFT; shift += 7) {
      const byte = this.#byte();
      value += (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw new MalformedMessage("a header is too long");
  }

  #byte(): number {
    if (this.#at >= this.#block.length) throw new MalformedMessage("a header is cut short");
    return this.#block[this.#at++]!;
  }
}
