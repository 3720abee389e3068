/**
 * Reads a row's outcome. A provider's refusal must not count as a failure, and a real failure must
 * not be excused as a refusal.
 */
import type { Status } from '../../../ledgers/events/events.js';
import { classifyFailure } from '../../../projections/agents/failure.js';
import { round } from '../../../projections/statistics/summary.js';
import { problemAt } from '../../system/input/input-file.js';
import { isRateName, type Denominator } from './counts.js';
import { someValue, type Column, type Grid, type Row } from './grid.js';
import { armColumnsFlag, importAfresh, mapFlag } from './hints.js';
import type { Series, TableOptions } from './layout.js';
import type { Field } from './names.js';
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

function isShare({ cells }: Row, { name, index }: Column): boolean {
  return isRateName(name) || textOf(cells[index]).endsWith('%');
}

export class OutcomeReader {
  /**
   * Score columns that are ignored, because they do not run from 0 to 1 and another column already
   * says pass or fail.
   */
  private readonly offScale = new Set<Column>();

  constructor(
    private readonly grid: Grid,
    private readonly series: readonly Series[],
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
          `To go by the score, name only that with ${this.scoreFlag}`,
        );
      }
      if (options.scoreMax === undefined && someValue(grid, score, isOffScale)) {
        this.offScale.add(score);
        warnings.add(
          `"${score.name}" does not run from 0 to 1, and was not read; to give its scale, ${importAfresh('--score-max N')}`,
        );
      }
    }
  }

  /** The flag that has the scores decide what passes, for every arm or seed that has a column. */
  private get scoreFlag(): string {
    const scores = this.series.flatMap(({ columns }) => columns.score ?? columns.pass ?? []);
    return this.series.length > 1 ? armColumnsFlag(scores) : mapFlag('score', ...scores);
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
          `to go by the score, ${importAfresh(this.scoreFlag)}`,
      );
    }
    const status =
      outcome.status ??
      this.statusFromColumn(row, columns.status, outcome) ??
      this.statusFromReason(row, columns.reason, outcome);
    const { pass, uncountedScore } = outcome;
    return { pass, score, status, uncountedScore, trials: scored.trials ?? outcome.trials };
  }

  private readCount(
    row: Row,
    column: Column,
    { column: other, holdsFailures }: Denominator,
  ): Outcome {
    if (isShare(row, column)) {
      const problem = `a share already, and not a count out of "${other.name}"`;
      throw badCellError(this.grid, row, column, problem, 'Leave that unread with --map trials=');
    }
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
        `"${other.name}" gives each row's full marks, in place of --score-max; to ignore that column, ${importAfresh(mapFlag('trials'))}`,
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
    const { passAt } = this.options;
    const score = round(marks / fullMarks);
    const share = {
      score,
      ...([marks, fullMarks].every(Number.isInteger) && { trials: fullMarks }),
    };
    if (passAt === undefined) return { ...share, pass: marks === fullMarks };
    const { scoreMax } = this.options;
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
    // Inspect AI's partial grade, halfway between C (correct) and I (incorrect).
    const isPartial = textOf(value) === 'P';
    if (!isPartial && !isNumber(value)) {
      const [pass, status] = [parseVerdictWord(value), parseStatusWord(value)];
      if (pass !== undefined || status !== undefined) return { pass, status };
      throw refuse(
        'neither a pass, a fail nor a score from 0 to 1',
        'Write "fail" if the run failed, or leave it empty if it was not scored.',
      );
    }

    const scale: TableOptions = usesScoreScale ? this.options : {};
    const isPercent = textOf(value).endsWith('%');
    const fullMarks = isPercent ? 100 : (scale.scoreMax ?? 1);
    const marks = isPartial
      ? fullMarks / 2
      : (this.numbers.read(row, column, (reading) => reading <= fullMarks) ?? 0);
    if (marks > fullMarks) {
      throw refuse(`more than ${fullMarks}`, this.tooHighHint(row, column, usesScoreScale));
    }

    // For percentages, `--pass-at 0.5` and `--pass-at 50` can only mean the same threshold.
    const { passAt } = scale;
    const threshold =
      passAt === undefined
        ? 1
        : round(passAt / (scale.scoreMax ?? (isPercent && passAt > 1 ? 100 : 1)));
    if (threshold > 1) {
      throw refuse(
        `out of ${fullMarks}, so nothing could reach ${passAt ?? 0}`,
        'Lower --pass-at.',
      );
    }
    const score = round(marks / fullMarks);
    return { pass: score >= threshold, score };
  }

  private tooHighHint(row: Row, column: Column, usesScoreScale: boolean): string {
    if (textOf(row.cells[column.index]).endsWith('%')) return 'Correct it.';
    if (isRateName(column.name)) return 'If the rates are percentages, add --score-max 100.';
    return (
      'If it is out of a number in another column, add --map trials=COLUMN. Otherwise correct it, or ' +
      (usesScoreScale
        ? 'give full marks with --score-max.'
        : `go by the score with ${this.scoreFlag}`)
    );
  }

  private warnUnscored(column: Column, status: Status, field: Field, { pass }: Outcome): Status {
    if (pass !== undefined) {
      this.warnings.add(
        `rows whose "${column.name}" means ${status} are unscored, whatever their outcome; ` +
          `to ignore that column, ${importAfresh(mapFlag(field))}`,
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
