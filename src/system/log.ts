/** Nothing outside src/cli prints. Code that has something to say is handed a Log. */
export interface Log {
  /** Says what is happening. */
  notice: (message: string) => void;
  warn: (message: string) => void;
}

export interface LogOptions {
  /** Called with each message about what is happening, which the command prints to stderr. */
  onNotice?: (message: string) => void;
  /** Called with each warning. */
  onWarning?: (message: string) => void;
}

export function logOf({ onNotice, onWarning }: LogOptions): Log {
  return { notice: (message) => onNotice?.(message), warn: (message) => onWarning?.(message) };
}
