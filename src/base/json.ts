/** JSON that keeps every digit of its numbers, which `JSON.parse` would round. */

/** A number whose text a double would not reproduce. */
export class JsonNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export type Json = null | boolean | number | JsonNumber | string | readonly Json[] | JsonObject;

/** `__proto__` may be an own key. Members that are undefined are not written. */
export interface JsonObject {
  readonly [key: string]: Json | undefined;
}
