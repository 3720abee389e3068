export type ErrorCode = 'bad-input' | 'unsupported' | 'locked' | 'write-failed' | 'damage';

/** A failure that the user can act on. `message` says what and where, `hint` what to do. */
export class ReplayError extends Error {
  override readonly name = 'ReplayError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly hint?: string,
    options?: { cause: unknown },
  ) {
    super(message, options);
  }
}

export function badInput(message: string, hint?: string): ReplayError {
  return new ReplayError('bad-input', message, hint);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function systemCode(error: unknown): string | undefined {
  if (!(error instanceof Error) || !('syscall' in error) || !('code' in error)) return undefined;
  return String(error.code);
}

const FILE_PROBLEMS: Partial<Record<string, [cause: string, hint: string]>> = {
  ENOENT: ['no such file', 'Check the path.'],
  ENOTDIR: ['a part of the path is not a folder', 'Check the path.'],
  EEXIST: ['a file is in the way', 'Name another place.'],
  EISDIR: ['it is a folder', 'Name a file.'],
  EACCES: ['permission denied', 'Check the permissions of the file and its folder.'],
  EPERM: ['permission denied', 'Check the permissions of the file and its folder.'],
  EROFS: ['the file system is read-only', 'Copy it somewhere writable.'],
  ENOSPC: ['the disk is full', 'Make room and repeat the command.'],
};

/**
 * Turns an operating system error into a ReplayError with a hint. Any other error is returned
 * unchanged.
 */
export function fileError(error: unknown, action: string): unknown {
  const code = systemCode(error);
  if (code === undefined) return error;
  const [cause, hint] = FILE_PROBLEMS[code] ?? [messageOf(error)];
  return new ReplayError('bad-input', `cannot ${action}: ${cause}`, hint, { cause: error });
}
