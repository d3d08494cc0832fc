/**
 * As much of Protocol Buffers as the plugin protocol uses.
 *
 * Written by hand because the libraries cost 40 ms or more to import and decode a whole message at once, while a
 * command needs a handful of the 1,700 schemas in a large plugin's answer.
 */

/** The bytes are not a well-formed message. */
export class MalformedMessage extends Error {}

/** A message to send, by field number. An array is a repeated field. Numbers are non-negative integers. */
export interface ProtoFields {
  readonly [number: number]: ProtoField | readonly ProtoField[] | undefined;
}
export type ProtoField = string | number | boolean | Uint8Array | ProtoMessage;
/** For what every call sends: V8 builds and walks a map several times faster than an object with numbers as keys. */
export type FieldMap = ReadonlyMap<number, ProtoFields[number]>;
export type ProtoMessage = ProtoFields | FieldMap;

export type FieldNames<List> = List extends `${infer First} ${infer Rest}` ? First | FieldNames<Rest> : List & string;

/** The number of each of a message's fields, from a list of their names in order. "_" is one that is not used. */
export function numbered<List extends string>(list: List): Readonly<Record<FieldNames<List>, number>> {
  return Object.fromEntries(list.split(" ").map((name, i) => [name, i + 1])) as Record<FieldNames<List>, number>;
}

const VARINT = 0;
const FIXED_64 = 1;
const DELIMITED = 2;
const FIXED_32 = 5;
const MAX_VARINT_BYTES = 10;
const EMPTY = Buffer.alloc(0);

/** Leaves `headroom` unwritten bytes before the message. */
export function encodeProtobuf(fields: ProtoMessage, headroom = 0): Buffer {
  const parts: (number | Uint8Array)[] = [];
  const bytes = Buffer.allocUnsafe(headroom + flatten(fields, parts));
  let at = headroom;
  for (let part of parts) {
    if (typeof part === "number") {
      for (; part >= 0x80; part = Math.floor(part / 0x80)) bytes[at++] = (part % 0x80) | 0x80;
      bytes[at++] = part;
    } else {
      bytes.set(part, at);
      at += part.length;
    }
  }
  return bytes;
}

/** Appends the message as varints and runs of bytes, and returns its encoded size. */
function flatten(fields: ProtoMessage, parts: (number | Uint8Array)[]): number {
  let size = 0;
  const add = (field: ProtoFields[number], number: number): void => {
    if (Array.isArray(field)) for (const item of field) size += flattenField(number, item, parts);
    else if (field !== undefined) size += flattenField(number, field as ProtoField, parts);
  };
  if (fields instanceof Map) fields.forEach(add);
  else for (const key in fields) add((fields as ProtoFields)[Number(key)], Number(key));
  return size;
}

function flattenField(number: number, field: ProtoField, parts: (number | Uint8Array)[]): number {
  if (typeof field === "number" || typeof field === "boolean") {
    parts.push(number * 8 + VARINT, Number(field));
    return varintSize(number * 8) + varintSize(Number(field));
  }
  const lengthAt = parts.push(number * 8 + DELIMITED, 0) - 1;
  const content = typeof field === "string" ? Buffer.from(field) : field;
  if (content instanceof Uint8Array) parts.push(content);
  const length = content instanceof Uint8Array ? content.length : flatten(content, parts);
  parts[lengthAt] = length;
  return varintSize(number * 8) + varintSize(length) + length;
}

function varintSize(value: number): number {
  let size = 1;
  for (; value >= 0x80; value = Math.floor(value / 0x80)) size++;
  return size;
}

/** A received message. Only its own fields are located; those inside them are read when asked for. */
export class Message {
  readonly raw: Buffer;
  /** Three numbers for each field: its tag, then its value and 0, or its start and end. */
  readonly #index: number[] = [];
  #at = 0;

  constructor(raw: Buffer) {
    this.raw = raw;
    while (this.#at < raw.length) {
      const tag = this.#varint();
      const wireType = tag % 8;
      if (tag < 8) throw new MalformedMessage("a field has no number");
      if (wireType === VARINT) {
        this.#index.push(tag, this.#varint(), 0);
        continue;
      }
      const length =
        wireType === DELIMITED ? this.#varint() : wireType === FIXED_64 ? 8 : wireType === FIXED_32 ? 4 : -1;
      if (length < 0 || length > raw.length - this.#at) throw new MalformedMessage("a field overruns its message");
      this.#index.push(tag, this.#at, (this.#at += length));
    }
  }

  /** Undefined for a field that is absent, which proto3 otherwise reads as 0. */
  optionalInteger(number: number): number | undefined {
    const found = this.#find(number * 8 + VARINT);
    return found < 0 ? undefined : this.#index[found + 1];
  }

  integer(number: number): number {
    return this.optionalInteger(number) ?? 0;
  }

  flag(number: number): boolean {
    return this.integer(number) !== 0;
  }

  bytes(number: number): Buffer | undefined {
    const found = this.#find(number * 8 + DELIMITED);
    return found < 0 ? undefined : this.raw.subarray(this.#index[found + 1], this.#index[found + 2]);
  }

  text(number: number): string {
    const found = this.#find(number * 8 + DELIMITED);
    return found < 0 ? "" : this.raw.toString("utf8", this.#index[found + 1], this.#index[found + 2]);
  }

  has(number: number): boolean {
    return this.#find(number * 8 + DELIMITED) >= 0;
  }

  /** An absent message reads as an empty one. */
  message(number: number): Message {
    return new Message(this.bytes(number) ?? EMPTY);
  }

  messages(number: number): Message[] {
    const index = this.#index;
    const raw = this.raw;
    const found: Message[] = [];
    for (let i = 0; i < index.length; i += 3) {
      if (index[i] === number * 8 + DELIMITED) found.push(new Message(raw.subarray(index[i + 1], index[i + 2])));
    }
    return found;
  }

  /** The last occurrence of a field is the one that counts. */
  #find(tag: number): number {
    let i = this.#index.length - 3;
    while (i >= 0 && this.#index[i] !== tag) i -= 3;
    return i;
  }

  #varint(): number {
    const start = this.#at;
    let value = 0;
    for (let scale = 1; this.#at < this.raw.length && this.#at - start < MAX_VARINT_BYTES; scale *= 0x80) {
      const byte = this.raw[this.#at++]!;
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return this.#at - start < MAX_VARINT_BYTES ? value : this.#signed(start);
    }
    throw new MalformedMessage("a number does not end");
  }

  /** Only a negative number takes all ten bytes. */
  #signed(start: number): number {
    let value = 0n;
    for (let i = this.#at - 1; i >= start; i--) value = (value << 7n) | BigInt(this.raw[i]! & 0x7f);
    return Number(BigInt.asIntN(64, value));
  }
}
