/** Tells a saved plan of many roots from any other file, without loading what reads one. */
export function readHeader(bytes: Buffer): RegExpExecArray | null {
  return /^tandem-roots (\d+)\n/.exec(bytes.toString("latin1", 0, 32));
}

export function isRootsPlan(bytes: Buffer): boolean {
  return readHeader(bytes) !== null;
}
