import { stringify } from 'ndjson';
import { print } from './output.js';

/** Prints rows as JSON Lines, no faster than the reader consumes them. */
export class RowPrinter {
  private readonly lines = stringify();

  async print(row: unknown): Promise<void> {
    // Writing null would end the stream, so it is printed directly.
    if (row === null || row === undefined) return print('null\n');
    this.lines.write(row);
    await print(String(this.lines.read()));
  }
}
