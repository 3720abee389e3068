/** Passes an answer that cites the line which holds the wanted text, and cites few other places. */
import { posix } from 'node:path';
import { findCitations, type Citation } from '../../projections/agents/conduct/citations.js';
import { getOrSet, groupBy } from '../../projections/base/collections.js';
import { formatList } from '../../projections/base/format.js';
import { round, sum } from '../../projections/statistics/summary.js';
import type { GraderOfKind } from '../config/graders.js';
import type { Tree } from '../workspace/item.js';
import type { WorkspaceTrees } from '../workspace/layers.js';
import { findingOf, quoteExcerpt, type Finding, type GradingSubject } from './grader.js';
import { filesIn, occurrences, pathMatcher, textAt } from './trees.js';

/** A longer range is too vague to count as citing a line. */
const MAX_RANGE_LINES = 30;
const LINES_PER_CITATION = 10;
const NO_LINE_WEIGHT = 0.25;
type Config = GraderOfKind<'citation'>;

/**
 * Resolves a cited path to a file of the tree. The path may be absolute, in any copy of the
 * workspace, or a suffix that only one file has.
 */
function pathResolver(tree: Tree): (written: string, hasLine: boolean) => string | null {
  const files = filesIn(tree);
  const byName = groupBy(files, (file) => posix.basename(file));
  const extensions = new Set(files.map((file) => posix.extname(file)).filter(Boolean));
  return (written, hasLine) => {
    const path = posix.normalize(written);
    const sameNameFiles = byName.get(posix.basename(path)) ?? [];
    const [longest] = sameNameFiles
      .filter((file) => path === file || (/^[/~]/.test(path) && path.endsWith(`/${file}`)))
      .sort((a, b) => b.length - a.length);
    const suffixMatches = sameNameFiles.filter((file) => file.endsWith(`/${path}`));
    // A path that looks like one of this project's files, but matches none or several, counts as a
    // wrong citation.
    const unresolvedPath =
      (hasLine || path.includes('/')) &&
      !written.startsWith('//') &&
      extensions.has(posix.extname(path))
        ? path
        : null;
    return longest ?? (suffixMatches.length === 1 ? suffixMatches[0] : null) ?? unresolvedPath;
  };
}

function citationChecker({ before, after }: WorkspaceTrees, { exclude, tolerance = 1 }: Config) {
  const isExcluded = pathMatcher(exclude);
  const versions = new Map<string, string[]>();
  return ({ path, lines }: Citation, want: string): boolean => {
    if (!lines || lines[0] < 1 || lines[1] - lines[0] >= MAX_RANGE_LINES || isExcluded(path)) {
      return false;
    }
    const [original = '', edited = ''] = getOrSet(versions, path, () =>
      [before, after].map((tree) => textAt(tree, path) ?? ''),
    );
    // An edit may have moved the line, so the edited file counts too, unless the agent added the
    // wanted text itself.
    const texts =
      occurrences(edited, want) <= occurrences(original, want) ? [original, edited] : [original];
    return texts.some((text) =>
      text
        .split('\n', lines[1] + tolerance)
        .slice(Math.max(0, lines[0] - 1 - tolerance))
        .join('\n')
        .includes(want),
    );
  };
}

function formatCitation({ path, lines }: Citation): string {
  return lines
    ? `${path}:${lines[0]}${lines[1] > lines[0] ? `-${lines[1]}` : ''}`
    : `${path} (no line)`;
}

/**
 * How many guesses a wrong citation counts as: a fraction for a file without a line, and several
 * for a long range.
 */
function weightOf({ lines }: Citation): number {
  return lines ? Math.ceil((lines[1] - lines[0] + 1) / LINES_PER_CITATION) : NO_LINE_WEIGHT;
}

export function grade(config: Config, subject: GradingSubject): Promise<Finding> {
  const { want: wants, minShare = 0.5 } = config;
  return (subject.filesOrFixture ?? subject.files)((workspaces) => {
    const citations = findCitations(subject.answer(), pathResolver(workspaces.before));
    const isCorrect = citationChecker(workspaces, config);
    const wrong = citations.filter((citation) => !wants.some((want) => isCorrect(citation, want)));
    // Each wanted line counts once, however often it is cited, so that repeating it cannot outweigh
    // wrong guesses.
    const found = wants.map((want) => citations.find((citation) => isCorrect(citation, want)));
    const correctCount = found.filter(Boolean).length;
    const share =
      correctCount > 0 ? round(correctCount / (correctCount + sum(wrong.map(weightOf)))) : 0;
    const wrongNote =
      wrong.length > 0 ? `it is not at ${formatList(wrong.map(formatCitation), 5)}` : '';
    return findingOf(
      wants.map((want, index) => {
        const citation = found[index];
        const reason =
          [citation ? `it is at ${formatCitation(citation)}` : '', wrongNote]
            .filter(Boolean)
            .join('; ') || 'the answer does not cite it';
        return {
          name: `cites ${quoteExcerpt(want)}`,
          pass: citation !== undefined && share >= minShare,
          score: citation ? share : 0,
          reason,
        };
      }),
    );
  });
}

export function falsePremises({ want, exclude }: Config, start: Tree): string[] {
  const isExcluded = pathMatcher(exclude);
  const citable = filesIn(start).filter((path) => !isExcluded(path));
  return want
    .filter((text) => !citable.some((path) => textAt(start, path)?.includes(text)))
    .map((text) => `${quoteExcerpt(text)} is in no file that may be cited`);
}

export function warnings({ want, exclude }: Config, start: Tree): string[] {
  const isExcluded = pathMatcher(exclude);
  const paths = filesIn(start).filter((path) => !isExcluded(path));
  return want.flatMap((text) => {
    const places = sum(paths.map((path) => occurrences(textAt(start, path) ?? '', text)));
    return places > 1
      ? `${quoteExcerpt(text)} is in ${places} places, and citing any of them passes`
      : [];
  });
}
