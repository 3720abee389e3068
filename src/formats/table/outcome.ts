/**
 * Reads a row's outcome. A provider's refusal must not count as a failure, and a real failure must
 * not be excused as a refusal.
 */
import type { Status } from '../../../ledgers/events/events.js';
import { classifyFailure } from '../../../projections/agents/failure.js';
import { round } from '../../../projections/statistics/summary.js';
import { problemAt } from '../../system/input/input-file.js';
import type { Denominator } from './counts.js';
import { valuesIn, type Column, type Grid, type Row } from './grid.js';
import type { Series, TableOptions } from './layout.js';
import { badCellError, type NumberReader } from './numbers.js';
import {
  isBlank,
  isNumber,
  numberInterpretations,
  parseFraction,
  parseStatusWord,
  parseVerdictWord,
  textOf,
} from './values.js';

export interface Outcome {
  pass?: boolean;
  score?: number;
  status?: Status;
  /** For a count, the score that it has if its trials are ignored. */
  uncountedScore?: number;
  /** For a count, what it is out of. */
  trials?: number;
}

/**
 * Matches only the exact wording that providers use, because a task about rate limiting may fail
 * with a vaguer message.
 */
const REFUSAL =
  /^(?!assert).*(RateLimitError|rate_limit_(error|exceeded)|insufficient_quota|\b429\W+too many|(code|status|HTTP)\W{1,3}429\b)/is;

const PROVIDER_FAILURE =
  /connection (error|reset|refused)|ECONN|API\w*Error|overloaded|request timed out|(code|status|HTTP)\W{1,3}(401|5\d\d)\b|invalid api key/i;
/**
 * Excludes a grader's timeout, which leaves a completed run without a verdict and is not the
 * agent's timeout.
 */
const AGENT_TIMEOUT =
  /^(?!.*(test|grad|judg|verif|eval)).*(time.?out|timed.?out|time limit|deadline)/is;

function isOffScale(value: unknown): boolean {
  const text = textOf(value);
  return !text.endsWith('%') && ((numberInterpretations(value)['.'] ?? 0) > 1 || /^-\d/.test(text));
}

export class OutcomeReader {
  /**
   * Score columns that are ignored, because they do not run from 0 to 1 and another column already
   * says pass or fail.
   */
  private readonly offScale = new Set<Column>();

  constructor(
    private readonly grid: Grid,
    series: readonly Series[],
    private readonly numbers: NumberReader,
    private readonly options: TableOptions,
    private readonly warnings: Set<string>,
  ) {
    for (const { pass, score } of series.map(({ columns }) => columns)) {
      if (!pass || !score) continue;
      if (options.passAt !== undefined) {
        const problem = `"${pass.name}" says which runs pass, so --pass-at cannot`;
        throw problemAt(
          grid.file,
          undefined,
          problem,
          `To go by the score, add --map score=${score.name}`,
        );
      }
      if (options.scoreMax === undefined && valuesIn(grid, score).some(isOffScale)) {
        this.offScale.add(score);
        warnings.add(
          `"${score.name}" does not run from 0 to 1, and was not read; --score-max gives its scale`,
        );
      }
    }
  }

  read(row: Row, { columns, outOf }: Series): Outcome {
    const hasScore = columns.score && !this.offScale.has(columns.score);
    const scored = this.readCell(row, hasScore ? columns.score : undefined, true, outOf);
    const outcome = columns.pass ? this.readCell(row, columns.pass, !columns.score, outOf) : scored;
    const score = outcome.pass === undefined ? undefined : (scored.score ?? outcome.score);

    if (columns.pass && columns.score && score === Number(!outcome.pass)) {
      const { pass, score: other } = columns;
      this.warnings.add(
        `"${pass.name}" decides what passes, and "${other.name}" sometimes says the opposite; ` +
          `--map score=${other.name} goes by that`,
      );
    }
    const status =
      outcome.status ??
      this.statusFromColumn(row, columns.status, outcome) ??
      this.statusFromReason(row, columns.reason, outcome);
    return { ...outcome, score, status, trials: scored.trials ?? outcome.trials };
  }

  private readCount(
    row: Row,
    column: Column,
    { column: other, holdsFailures }: Denominator,
  ): Outcome {
    const marks = this.numbers.read(row, column) ?? 0;
    const stated = this.numbers.read(row, other);
    if (stated === null) {
      throw badCellError(
        this.grid,
        row,
        other,
        'empty',
        `Fill it in, or leave "${column.name}" empty too.`,
      );
    }
    const fullMarks = holdsFailures ? marks + stated : stated;
    if (marks > fullMarks) {
      throw badCellError(
        this.grid,
        row,
        column,
        `more than its ${fullMarks} in "${other.name}"`,
        'Correct it, or name the column that it is out of with --map trials=COLUMN.',
      );
    }
    const { scoreMax } = this.options;
    if (scoreMax !== undefined && scoreMax !== fullMarks) {
      this.warnings.add(
        `"${other.name}" gives each row's full marks, in place of --score-max; --map trials= ignores that column`,
      );
    }
    return {
      ...this.shareOf(row, column, marks, fullMarks),
      uncountedScore: round(marks / (scoreMax ?? 1)),
    };
  }

  /** --pass-at is a number of marks if it is above 1 or comes with --score-max, and otherwise a share. */
  private shareOf(row: Row, column: Column, marks: number, fullMarks: number): Outcome {
    if (marks > fullMarks) {
      throw badCellError(this.grid, row, column, 'more than full marks', 'Correct it.');
    }
    if (fullMarks === 0) return {};
    const { scoreMax, passAt } = this.options;
    const score = round(marks / fullMarks);
    const share = {
      score,
      ...([marks, fullMarks].every(Number.isInteger) && { trials: fullMarks }),
    };
    if (passAt === undefined) return { ...share, pass: marks === fullMarks };
    if (passAt <= 1 && scoreMax === undefined) return { ...share, pass: score >= passAt };
    if (passAt <= Math.max(fullMarks, scoreMax ?? 0)) return { ...share, pass: marks >= passAt };
    throw badCellError(
      this.grid,
      row,
      column,
      `out of ${fullMarks}, so nothing could reach ${passAt}`,
      'Lower --pass-at, or give it as a share from 0 to 1.',
    );
  }

  /**
   * `usesScoreScale` is false for a pass column of 0 and 1 next to a score column, where
   * --score-max and --pass-at do not apply.
   */
  private readCell(
    row: Row,
    column: Column | undefined,
    usesScoreScale: boolean,
    outOf?: Denominator,
  ): Outcome {
    const value = column && row.cells[column.index];
    if (!column || isBlank(value)) return {};
    if (outOf && isNumber(value)) return this.readCount(row, column, outOf);
    const fraction = parseFraction(value);
    if (fraction) return this.shareOf(row, column, fraction.marks, fraction.fullMarks);
    const refuse = (problem: string, hint: string) =>
      badCellError(this.grid, row, column, problem, hint);
    const { scoreMax, passAt } = usesScoreScale ? this.options : ({} as TableOptions);
    const isPercent = textOf(value).endsWith('%');
    const fullMarks = isPercent ? 100 : (scoreMax ?? 1);

    let marks: number;
    if (isNumber(value)) {
      marks = this.numbers.read(row, column, (reading) => reading <= fullMarks) ?? 0;
    }
    // Inspect AI's partial grade, halfway between C (correct) and I (incorrect).
    else if (textOf(value) === 'P') marks = fullMarks / 2;
    else {
      const [pass, status] = [parseVerdictWord(value), parseStatusWord(value)];
      if (pass !== undefined || status !== undefined) return { pass, status };
      throw refuse(
        'neither a pass, a fail nor a score from 0 to 1',
        'Write "fail" if the run failed, or leave it empty if it was not scored.',
      );
    }
    if (marks > fullMarks) {
      throw refuse(
        `more than ${fullMarks}`,
        'If it is out of a number in another column, add --map trials=COLUMN. Otherwise correct it, or ' +
          (usesScoreScale
            ? 'give full marks with --score-max.'
            : 'go by the score with --map score=COLUMN.'),
      );
    }

    // For percentages, `--pass-at 0.5` and `--pass-at 50` can only mean the same threshold.
    const thresholdScale = scoreMax ?? (isPercent && (passAt ?? 0) > 1 ? 100 : 1);
    const threshold = passAt === undefined ? 1 : round(passAt / thresholdScale);
    if (threshold > 1) {
      throw refuse(
        `out of ${fullMarks}, so nothing could reach ${passAt ?? 0}`,
        'Lower --pass-at.',
      );
    }
    const score = round(marks / fullMarks);
    return { pass: score >= threshold, score };
  }

  private warnUnscored(column: Column, status: Status, flag: string, { pass }: Outcome): Status {
    if (pass !== undefined) {
      this.warnings.add(
        `rows whose "${column.name}" means ${status} are unscored, whatever their outcome; ` +
          `--map ${flag}= ignores that column`,
      );
    }
    return status;
  }

  private statusFromColumn(
    row: Row,
    column: Column | undefined,
    outcome: Outcome,
  ): Status | undefined {
    const value = column && row.cells[column.index];
    if (!column || isBlank(value) || parseVerdictWord(value) !== undefined) return undefined;
    const status = parseStatusWord(value) ?? (REFUSAL.test(textOf(value)) ? 'quota' : undefined);
    if (status === undefined) {
      this.warnings.add(
        `"${column.name}" has values that are no known status, so those rows count by their outcome`,
      );
    }
    return status && status !== 'completed'
      ? this.warnUnscored(column, status, 'status', outcome)
      : undefined;
  }

  /**
   * Infers a status from the error message of a row with an empty outcome. The message overrules a
   * stated failure only if it is a provider's refusal.
   */
  private statusFromReason(
    row: Row,
    column: Column | undefined,
    outcome: Outcome,
  ): Status | undefined {
    const reason = textOf(column && row.cells[column.index]).slice(0, 1000);
    if (!column || reason === '' || outcome.pass) return undefined;
    const status = parseStatusWord(reason);
    if (status === 'quota' || REFUSAL.test(reason)) {
      return this.warnUnscored(column, 'quota', 'reason', outcome);
    }
    const providerFailed = PROVIDER_FAILURE.test(reason);
    if (outcome.pass === undefined) {
      return (
        status ?? (providerFailed ? 'error' : AGENT_TIMEOUT.test(reason) ? 'timeout' : undefined)
      );
    }
    if (providerFailed || classifyFailure(reason).status === 'quota') {
      this.warnings.add(
        `some failures mention a limit or an outage in "${column.name}", and count as failures; ` +
          'if the provider was at fault, leave their outcome empty',
      );
    }
    return undefined;
  }
}
