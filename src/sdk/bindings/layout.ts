/** Beside the program. `NAME.d.ts` has a whole provider, and `NAME/SERVICE.d.ts` the types that start alike. */
export const BINDINGS_FOLDER = ".tandem";

/** What the types in one file of bindings start with. Those of `google-beta` start with `google`. */
export function typePrefix(provider: string, service?: string): string {
  const stem = provider.split("-", 1)[0]!;
  return service ? `${stem}_${service}` : stem;
}
