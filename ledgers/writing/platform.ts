import { ReplayError } from '../errors.js';

/** Loads the kernel's file lock, or says in one sentence why this machine cannot write a ledger. */
export async function requireWritingPlatform(): Promise<typeof import('fs-native-extensions')> {
  // Node cannot sync a folder or stop a group of processes there.
  if (process.platform === 'win32') {
    throw new ReplayError(
      'unsupported',
      'on Windows a ledger can only be read; to write one or to run a sweep, use WSL',
    );
  }
  try {
    return await import('fs-native-extensions');
  } catch (cause) {
    throw new ReplayError(
      'unsupported',
      'the file lock (fs-native-extensions) cannot load here, as on musl (Alpine), so a ledger can only be read; to write one or to run a sweep, use Linux with glibc, or macOS',
      undefined,
      { cause },
    );
  }
}
