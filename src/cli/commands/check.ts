/** `replay check`. */
import { checkSweep, type CheckOptions } from '../../runner/check-sweep.js';
import { checkDocument } from '../../ui/views/check.js';
import { withTerminalHost } from '../terminal/host.js';
import { printResult, type ResultFormat } from '../terminal/output.js';
import { signalExitCode } from '../terminal/signals.js';

export interface CheckFlags extends CheckOptions {
  format?: ResultFormat;
}

export function checkCommand(path: string, flags: CheckFlags): Promise<void> {
  return withTerminalHost(async (host) => {
    const result = await checkSweep(path, flags, host);
    // The code is set first, so that a reader which closes the pipe early cannot turn it into 0.
    process.exitCode = result ? Number(!result.ok) : signalExitCode(String(host.signal.reason));
    if (result) await printResult(result, checkDocument, flags.format);
  });
}
