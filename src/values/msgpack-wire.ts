/** The bytes of MessagePack, with no knowledge of Terraform's types. */
import { ConversionError } from "./convert.ts";

/** The size of a shorter string is in its tag. */
const SHORT_STRING_BYTES = 32;

export class MsgpackWriter {
  #buffer = Buffer.allocUnsafe(256);
  #length = 0;

  bytes(): Uint8Array {
    return this.#buffer.subarray(0, this.#length);
  }

  /** Makes room, and returns where it starts. The buffer may be replaced. */
  #claim(count: number): number {
    if (this.#length + count > this.#buffer.length) {
      const larger = Buffer.allocUnsafe(2 * (this.#length + count));
      this.#buffer.copy(larger, 0, 0, this.#length);
      this.#buffer = larger;
    }
    this.#length += count;
    return this.#length - count;
  }

  #tag(tag: number, following = 0): number {
    const at = this.#claim(1 + following);
    this.#buffer[at] = tag;
    return at + 1;
  }

  /** `tag16` is the form with a 16-bit size. The 32-bit form is always the next tag, and an 8-bit one the last. */
  #sized(size: number, tag16: number, has8: boolean): void {
    if (has8 && size < 0x100) this.#tagged(tag16 - 1, size, 1);
    else if (size < 0x10000) this.#tagged(tag16, size, 2);
    else this.#tagged(tag16 + 1, size, 4);
  }

  #tagged(tag: number, size: number, width: number): void {
    const at = this.#tag(tag, width);
    this.#buffer.writeUIntBE(size, at, width);
  }

  #raw(bytes: Uint8Array): void {
    const at = this.#claim(bytes.length);
    this.#buffer.set(bytes, at);
  }

  nil(): void {
    this.#tag(0xc0);
  }

  bool(value: boolean): void {
    this.#tag(value ? 0xc3 : 0xc2);
  }

  /** Must fit in 64 signed bits. */
  integer(value: number | bigint): void {
    if (value >= -32 && value < 128) this.#tag(Number(value) & 0xff);
    else if (value > 0 && value < 2 ** 32) this.#sized(Number(value), 0xcd, true);
    else {
      const at = this.#tag(0xd3, 8);
      this.#buffer.writeBigInt64BE(BigInt(value), at);
    }
  }

  double(value: number): void {
    const at = this.#tag(0xcb, 8);
    this.#buffer.writeDoubleBE(value, at);
  }

  string(text: string): void {
    if (text.length < SHORT_STRING_BYTES && this.#shortAscii(text)) return;
    const size = Buffer.byteLength(text);
    if (size < SHORT_STRING_BYTES) this.#tag(0xa0 | size);
    else this.#sized(size, 0xda, true);
    const at = this.#claim(size);
    this.#buffer.write(text, at);
  }

  /** Most keys are such, and a loop costs less than calls into native code. Writes nothing if `text` is not. */
  #shortAscii(text: string): boolean {
    const at = this.#tag(0xa0 | text.length, text.length);
    const buffer = this.#buffer;
    let bits = 0;
    for (let i = 0; i < text.length; i++) bits |= buffer[at + i] = text.charCodeAt(i);
    if (bits >= 0x80) this.#length = at - 1;
    return bits < 0x80;
  }

  binary(bytes: Uint8Array): void {
    this.#sized(bytes.length, 0xc5, true);
    this.#raw(bytes);
  }

  arrayHeader(size: number): void {
    if (size < 16) this.#tag(0x90 | size);
    else this.#sized(size, 0xdc, false);
  }

  mapHeader(size: number): void {
    if (size < 16) this.#tag(0x80 | size);
    else this.#sized(size, 0xde, false);
  }

  extension(code: number, body: Uint8Array): void {
    if (body.length === 1) this.#tag(0xd4);
    else this.#sized(body.length, 0xc8, true);
    this.#tag(code);
    this.#raw(body);
  }
}

/** Every method throws `ConversionError` when the bytes hold something else, or end too soon. */
export class MsgpackReader {
  readonly #buffer: Buffer;
  #at = 0;

  constructor(bytes: Uint8Array) {
    this.#buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  #advance(count: number): number {
    if (count > this.#buffer.length - this.#at) throw new ConversionError("the encoded value ends too soon");
    this.#at += count;
    return this.#at - count;
  }

  #unsigned(width: number): number {
    return width === 1 ? this.#buffer[this.#advance(1)]! : this.#buffer.readUIntBE(this.#advance(width), width);
  }

  atEnd(): boolean {
    return this.#at === this.#buffer.length;
  }

  takeNil(): boolean {
    if (this.#buffer[this.#at] !== 0xc0) return false;
    this.#at++;
    return true;
  }

  takeExtension(): { code: number; body: Uint8Array } | undefined {
    const tag = this.#buffer[this.#at] ?? 0;
    const fixed = tag >= 0xd4 && tag <= 0xd8;
    if (!fixed && (tag < 0xc7 || tag > 0xc9)) return undefined;
    this.#at++;
    const size = fixed ? 1 << (tag - 0xd4) : this.#unsigned(1 << (tag - 0xc7));
    return { code: this.#unsigned(1), body: this.#buffer.subarray(this.#advance(size), this.#at) };
  }

  bool(): boolean {
    const tag = this.#unsigned(1);
    if (tag !== 0xc2 && tag !== 0xc3) throw new ConversionError("bool is required");
    return tag === 0xc3;
  }

  /** A 64-bit integer comes as a bigint, and a number too long for any binary form as its decimal text. */
  number(): number | bigint | string {
    const tag = this.#unsigned(1);
    if (tag < 0x80) return tag;
    if (tag >= 0xe0) return tag - 0x100;
    if (tag === 0xca) return this.#buffer.readFloatBE(this.#advance(4));
    if (tag === 0xcb) return this.#buffer.readDoubleBE(this.#advance(8));
    if (tag === 0xcf) return this.#buffer.readBigUInt64BE(this.#advance(8));
    if (tag === 0xd3) return this.#buffer.readBigInt64BE(this.#advance(8));
    if (tag >= 0xcc && tag <= 0xce) return this.#unsigned(1 << (tag - 0xcc));
    if (tag >= 0xd0 && tag <= 0xd2) return this.#buffer.readIntBE(this.#advance(1 << (tag - 0xd0)), 1 << (tag - 0xd0));
    return this.#text(tag, "number");
  }

  /** Passes the next string if it is this short ASCII one, which spares making it again. */
  takeString(text: string): boolean {
    const buffer = this.#buffer;
    const start = this.#at + 1;
    if (text.length >= SHORT_STRING_BYTES || buffer[this.#at] !== (0xa0 | text.length)) return false;
    for (let i = 0; i < text.length; i++) {
      const code = text.charCodeAt(i);
      if (code >= 0x80 || code !== buffer[start + i]) return false;
    }
    this.#at = start + text.length;
    return true;
  }

  /** Reads binary as text too. */
  string(): string {
    return this.#text(this.#unsigned(1), "string");
  }

  #text(tag: number, wanted: string): string {
    let size: number;
    if (tag >= 0xa0 && tag <= 0xbf) size = tag - 0xa0;
    else if (tag >= 0xd9 && tag <= 0xdb) size = this.#unsigned(1 << (tag - 0xd9));
    else if (tag >= 0xc4 && tag <= 0xc6) size = this.#unsigned(1 << (tag - 0xc4));
    else throw new ConversionError(`${wanted} is required`);
    return this.#buffer.toString("utf8", this.#advance(size), this.#at);
  }

  arrayHeader(): number {
    return this.#header(0x90, 0xdc, "a sequence");
  }

  mapHeader(): number {
    return this.#header(0x80, 0xde, "a map");
  }

  #header(shortTag: number, tag16: number, wanted: string): number {
    const tag = this.#unsigned(1);
    if ((tag & 0xf0) === shortTag) return tag & 0x0f;
    if (tag !== tag16 && tag !== tag16 + 1) throw new ConversionError(`${wanted} is required`);
    return this.#unsigned(tag === tag16 ? 2 : 4);
  }
}
