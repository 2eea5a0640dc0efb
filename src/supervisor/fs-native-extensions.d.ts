declare module 'fs-native-extensions' {
  /** Takes an exclusive lock on an open file. False if another descriptor holds it. */
  export function tryLock(descriptor: number): boolean;
}
