/**
 * A terminal screen that is redrawn in place. When the command ends, the last frame is printed in
 * full.
 */
import { writeSync } from 'node:fs';
import { createColors } from 'picocolors';
import { plural } from '../../../projections/base/format.js';
import { printable } from '../../ui/text/printable.js';
import { wantsColour } from './output.js';

/**
 * Switches to the alternate screen, which keeps frames out of the scrollback. Also hides the cursor
 * and turns off wrapping, because a wrapped line would scroll the screen.
 */
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l';
const LEAVE = '\x1b[?7h\x1b[?25h\x1b[?1049l';
const [HOME, ERASE_LINE, ERASE_BELOW] = ['\x1b[H', '\x1b[2K', '\x1b[J'];

/** Renders a frame for this many columns, in full or in compact form. */
export type RenderFrame = (columns: number, isCompact: boolean) => Promise<string>;

export class Screen {
  private frame: RenderFrame = () => Promise.resolve('');
  private text = '';
  private lines: string[] = [];
  private status = '';
  private warning = '';

  constructor() {
    process.stdout.write(ENTER);
    process.stdout.on('resize', () => void this.show(this.frame));
    process.once('exit', this.close);
  }

  async show(frame: RenderFrame, status = this.status): Promise<void> {
    [this.frame, this.status] = [frame, status];
    const { columns, rows } = process.stdout;
    this.text = await frame(columns || 100, false);
    const fits = this.text.split('\n').length < rows;
    this.lines = (fits ? this.text : await frame(columns || 100, true)).trimEnd().split('\n');
    if (this.warning.startsWith('waiting')) this.warning = '';
    this.draw();
  }

  readonly warn = (message: string): void => {
    this.warning = printable(message);
    this.draw();
  };

  readonly close = (): void => {
    process.off('exit', this.close);
    process.stdout.removeAllListeners('resize');
    try {
      writeSync(1, LEAVE + this.text + (this.warning && `warning: ${this.warning}\n`));
    } catch {
      // The terminal has gone.
    }
  };

  private draw(): void {
    const { inverse, bold } = createColors(wantsColour());
    const { lines } = this;
    const warnings = this.warning ? [bold(`warning: ${this.warning}`)] : [];
    const visibleRows = Math.max(1, (process.stdout.rows || 24) - 1 - warnings.length);
    const more = this.text.trimEnd().split('\n').length - Math.min(visibleRows, lines.length);
    const hidden = more > 0 ? `${plural(more, 'more line')} on exit` : '';
    const bar = inverse(` ${[this.status, hidden, 'Ctrl-C ends'].filter(Boolean).join(' · ')} `);
    const shown = [...lines.slice(0, visibleRows), ...warnings, bar];
    process.stdout.write(HOME + shown.map((line) => ERASE_LINE + line).join('\r\n') + ERASE_BELOW);
  }
}
