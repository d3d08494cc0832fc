/** `mantissa × 2^exponent`, held to `precision` bits. */
export interface BigFloat {
  readonly mantissa: bigint;
  readonly exponent: number;
  readonly precision: number;
}

/** Safe integers, `-0` and the infinities are plain numbers: that is the fast path. */
export type Num = number | BigFloat;
