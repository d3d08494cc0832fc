declare module "fs-native-extensions" {
  /** Takes an exclusive lock on the whole file, which ends when the descriptor is closed. */
  export function tryLock(descriptor: number): boolean;
}
