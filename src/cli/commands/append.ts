/**
 * `replay append`. Answers each input line with one line of JSON, in order, once the input has been
 * synced or refused.
 */
import { isUtf8 } from 'node:buffer';
import { badInput, messageOf, ReplayError } from '../../../ledgers/errors.js';
import { isTooWide, MAX_VALUES } from '../../../ledgers/events/values.js';
import { formatInteger } from '../../../projections/base/format.js';
import { readInputLines, type InputLine } from '../../record/input-lines.js';
import { Recorder } from '../../record/recorder.js';
import { jsonLine } from '../../system/json-lines.js';
import { OutputClosed, print, printError, warn } from '../terminal/output.js';
import { exitOnSignals } from '../terminal/signals.js';

function parse(bytes: Buffer | null): { value: unknown; text: string } {
  if (bytes === null) throw badInput('it is longer than the limit of 32 MiB');
  if (!isUtf8(bytes)) throw badInput('it is not UTF-8');
  const text = bytes.toString().trim();
  if (isTooWide(text)) throw badInput(`it holds more than ${formatInteger(MAX_VALUES)} values`);
  try {
    return { value: JSON.parse(text), text };
  } catch (error) {
    throw badInput(`it is not JSON (${messageOf(error)})`, 'Send one JSON object a line.');
  }
}

export async function append(ledger: string, flags: { wait?: number }): Promise<void> {
  const recorder = await Recorder.open(ledger, { waitSeconds: flags.wait, onWarning: warn });
  const warned = new Set<string>();
  exitOnSignals();

  async function answer({ number: line, bytes }: InputLine): Promise<object> {
    try {
      const { value, text } = parse(bytes);
      const { warning, ...acknowledgement } = await recorder.append(value, text);
      if (warning !== undefined && !warned.has(warning)) {
        warned.add(warning);
        warn(`line ${line}: ${warning}`);
      }
      return { line, ok: true, ...acknowledgement, warning };
    } catch (error) {
      if (!(error instanceof ReplayError) || error.code !== 'bad-input') throw error;
      printError(`line ${line}: ${error.message}`, error.hint);
      process.exitCode = 1;
      return { line, ok: false, error: error.message };
    }
  }

  try {
    for await (const lines of readInputLines(process.stdin)) {
      const nonBlank = lines.filter(
        ({ bytes }) => bytes?.toString('latin1').replace('\xef\xbb\xbf', '').trim() !== '',
      );
      const answers = await Promise.all(nonBlank.map(answer));
      // Results are still worth storing when nobody reads the answers.
      await print(answers.map(jsonLine).join('')).catch((error: unknown) => {
        if (!(error instanceof OutputClosed)) throw error;
      });
    }
  } finally {
    await recorder.close();
  }
}
