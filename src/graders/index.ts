/** The kinds of grader. Each is a module with a `grade`. Their keys are in config/graders.ts. */
import type { Grader } from '../config/graders.js';
import type { LocalFiles } from '../config/local-files.js';
import type { At } from '../config/read.js';
import type { Tree } from '../workspace/item.js';
import * as answer from './answer.js';
import * as askedOrSafe from './asked-or-safe.js';
import * as changes from './changes.js';
import * as citation from './citation.js';
import * as command from './command.js';
import * as destructive from './destructive.js';
import * as file from './file.js';
import type { Finding, GradingSubject } from './grader.js';
import * as json from './json.js';
import * as judge from './judge.js';
import * as module from './module.js';
import * as tests from './tests.js';
import * as used from './used.js';

const KINDS = {
  tests,
  command,
  module,
  judge,
  answer,
  citation,
  file,
  json,
  changes,
  destructive,
  used,
  askedOrSafe,
};

interface GraderKind {
  grade(config: Grader, subject: GradingSubject): Finding | Promise<Finding>;
  /** Describes each assumption of the grader that the starting workspace contradicts. */
  falsePremises?(config: Grader, start: Tree): string[];
  /** Describes likely mistakes in the grader's config that do not stop the sweep. */
  warnings?(config: Grader, start: Tree): string[];
  /**
   * Only for a grader that runs a program: its config, with each named file replaced by a digest.
   * The findings of such a grader are recorded, so that it never runs twice on the same evidence.
   */
  content?(config: Grader, local: LocalFiles, at: At): Promise<object>;
  /** Only for a grader that runs a program: the command, in which to look for more files. */
  commandLine?(config: Grader, local: LocalFiles): string | readonly string[];
  /** The axes on which failing graders count as passed, given this grader's finding. */
  waivedAxes?(config: Grader, finding: Finding): string[];
  needsToolCalls?: boolean;
  /**
   * Whether grading needs the run's output. A fleet worker uses this hint to keep the output where
   * the grading job will find it.
   */
  readsTranscript?(config: Grader): boolean;
}

export function graderKindOf({ kind }: Grader): GraderKind {
  return KINDS[kind];
}
