/** A repeatable stream of numbers in [0, 1), from a 32-bit counter and an integer hash. */
export function seededRandom(seed) {
  let counter = Math.imul(seed, 0x9e3779b1);
  return () => {
    let bits = (counter = (counter + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}
