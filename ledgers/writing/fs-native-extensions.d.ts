declare module 'fs-native-extensions' {
  /**
   * Takes an exclusive kernel lock on the open file. Returns false if the file is already locked.
   */
  export function tryLock(fd: number): boolean;
  /** The names of the open file's extended attributes. */
  export function listAttrsSync(fd: number): string[];
}
