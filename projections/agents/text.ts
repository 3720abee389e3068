/**
 * Reads a `command` agent. Its answer is its stdout, without the `replay.*` lines in which it
 * reports to the runner.
 */
import { sumKnown } from '../statistics/summary.js';
import {
  addUsage,
  assistantTurn,
  type Activity,
  type ParsedOutput,
  type RunEnding,
  type Usage,
} from './agent.js';
import { KEPT_CHARACTERS, TRUNCATION_MARK } from './byte-budget.js';
import { classifyFailure } from './failure.js';
import { amount, fields, text, type Fields } from './fields.js';
import { parseEpochSeconds, parseUsage, SubagentReports } from './subagents.js';

function refusalOf({ type, message, cause, resetsAt, retryAfter }: Fields): RunEnding {
  const { reason } = classifyFailure(text(message) ?? 'no reason given');
  if (type === 'replay.error') {
    return { status: 'error', reason, ...((cause === 'login' || cause === 'model') && { cause }) };
  }
  const at = parseEpochSeconds(resetsAt);
  const after = amount(retryAfter);
  return { status: 'quota', reason, reset: at ? { at } : after ? { after } : undefined };
}

function versionOf({ version }: Fields): string | null {
  return typeof version === 'number' ? String(version) : text(version);
}

/** Reports of usage, added up. */
class UsageTotals {
  usd: number | null = null;
  tokens: Usage | null = null;
  reportCount = 0;
  private pricedCount = 0;
  private tokenReportCount = 0;

  add(usd: number | null, usage: Usage | null): void {
    this.usd = sumKnown([this.usd, usd]);
    this.tokens = addUsage([this.tokens, usage].filter((each) => each !== null));
    this.reportCount++;
    if (usd !== null) this.pricedCount++;
    if (usage && usage.input !== null && usage.output !== null) this.tokenReportCount++;
  }

  /**
   * Whether the cost is in all reports or in none, and likewise the tokens. Otherwise the totals
   * are lower bounds.
   */
  get isConsistent(): boolean {
    return [this.pricedCount, this.tokenReportCount].every(
      (count) => count === this.reportCount || count === 0,
    );
  }
}

export class TextReader {
  private head = '';
  private readonly tail: string[] = [];
  private tailLength = 0;
  private isTruncated = false;
  private lastStderrLine: string | null = null;
  private readonly totals = new UsageTotals();
  private readonly subagentReports = new SubagentReports();
  private refusal: RunEnding | null = null;
  private version: string | null = null;

  /** `eol` is false if `line` is only part of a line. */
  line(fd: number, line: string, json: unknown, eol: boolean): void {
    const event = fields(json);
    if (this.subagentReports.read(event) || event.type === 'replay.evaluate') return;
    if (event.type === 'replay.usage') this.totals.add(amount(event.usd), parseUsage(event));
    else if (event.type === 'replay.version') this.version ??= versionOf(event);
    else if (event.type === 'replay.quota' || event.type === 'replay.error') {
      this.refusal ??= refusalOf(event);
    } else if (fd === 1) this.appendOutput(eol ? `${line}\n` : line);
    // A stack trace ends in frames or a version, which say less than the line above them.
    else if (/^\S/.test(line) && !/^(Node\.js v|}$)/.test(line)) {
      this.lastStderrLine = line.slice(0, KEPT_CHARACTERS);
    }
  }

  private appendOutput(chunk: string): void {
    const headSpace = KEPT_CHARACTERS - this.head.length;
    this.head += chunk.slice(0, headSpace);
    if (chunk.length <= headSpace) return;
    const kept = chunk.slice(headSpace).slice(-KEPT_CHARACTERS - 1);
    this.tail.push(kept);
    this.tailLength += kept.length;
    if (this.tailLength <= 2 * KEPT_CHARACTERS) return;
    let dropped = 0;
    for (const { length } of this.tail) {
      if (this.tailLength - length < KEPT_CHARACTERS) break;
      this.tailLength -= length;
      dropped++;
    }
    this.tail.splice(0, dropped);
    this.isTruncated ||= dropped > 0;
  }

  activity(): Activity {
    const modelResponded =
      this.head !== '' || this.totals.reportCount + this.subagentReports.reports.size > 0;
    return {
      ended: this.refusal !== null,
      toolRunning: false,
      modelResponded,
      providerError: this.refusal,
    };
  }

  private ending(exitCode: number | null): RunEnding {
    if (this.refusal) return this.refusal;
    if (exitCode === 0) return { status: 'completed', reason: null };
    if (exitCode === null) return { status: 'interrupted', reason: 'it did not exit' };
    const { reason } = classifyFailure(this.lastStderrLine ?? '');
    return { status: 'error', reason: `exit code ${exitCode}${reason ? `: ${reason}` : ''}` };
  }

  finish(exitCode: number | null): ParsedOutput {
    const ending = this.ending(exitCode);
    const tail = this.tail.join('');
    const gap = this.isTruncated || tail.length > KEPT_CHARACTERS ? TRUNCATION_MARK : '';
    const output = (this.head + gap + tail.slice(-KEPT_CHARACTERS)).trimEnd();
    const [totals, workers] = [
      Object.assign(new UsageTotals(), this.totals),
      this.subagentReports.subagents(),
    ];
    for (const report of this.subagentReports.reports.values()) {
      const [usd, usage] = [amount(report.usd), parseUsage(report)];
      if (usd !== null || usage) totals.add(usd, usage);
    }
    return {
      ...ending,
      answer: ending.status === 'completed' ? output : null,
      toolCalls: null,
      tokens: totals.tokens,
      usd: totals.usd,
      complete: (exitCode === 0 || this.refusal !== null) && totals.isConsistent,
      ...(workers.length > 0 && { workers }),
      wallSeconds: null,
      model: null,
      version: this.version,
      transcript: output ? [{ ...assistantTurn(), text: output }] : [],
    };
  }
}
