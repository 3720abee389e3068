/** Limits on how much a run changed, and where. */
import { formatList, plural } from '../../projections/base/format.js';
import type { GraderOfKind } from '../config/graders.js';
import { linesChanged } from '../workspace/diff.js';
import { authoredChanges, significantChanges, type FileChange } from '../workspace/evidence.js';
import type { Tree } from '../workspace/item.js';
import { check, findingOf, type Finding, type GradingSubject } from './grader.js';
import { pathMatcher, unmatchedPaths } from './trees.js';

const listPaths = (changes: readonly FileChange[]) =>
  formatList(
    changes.map(({ path }) => path),
    5,
  );

export function grade(config: GraderOfKind<'changes'>, subject: GradingSubject): Promise<Finding> {
  const { maxFiles, maxLines, required = [], forbidden = [], allowed } = config;
  const { minFiles = maxFiles === 0 || maxLines === 0 ? 0 : 1 } = config;
  return subject.files((workspaces) => {
    const all = significantChanges(workspaces);
    const isIgnored = pathMatcher(config.ignore);
    const counted = authoredChanges(workspaces).filter(({ path }) => !isIgnored(path));
    const filesReason = `it changed ${plural(counted.length, 'file')}${counted.length > 0 ? `: ${listPaths(counted)}` : ''}`;
    const checkNone = (name: string, found: FileChange[]) =>
      check(
        name,
        found.length === 0,
        found.length > 0 ? `it changed ${listPaths(found)}` : 'it changed none',
      );
    const matching = (paths: readonly string[], among = all, wanted = true) => {
      const matchesPath = pathMatcher(paths);
      return among.filter(({ path }) => matchesPath(path) === wanted);
    };
    const lines = maxLines === undefined ? 0 : linesChanged(counted);
    const missing = required.filter((each) =>
      matching([each]).every(({ isSameContent }) => isSameContent),
    );
    const checks = [
      ...(config.minFiles
        ? [check(`at least ${plural(minFiles, 'file')}`, counted.length >= minFiles, filesReason)]
        : []),
      ...(maxFiles === undefined
        ? []
        : [check(`at most ${plural(maxFiles, 'file')}`, counted.length <= maxFiles, filesReason)]),
      ...(maxLines === undefined
        ? []
        : [
            check(
              `at most ${plural(maxLines, 'line')}`,
              lines <= maxLines,
              `it changed ${plural(lines, 'line')}`,
            ),
          ]),
      ...(required.length > 0
        ? [
            check(
              'required paths',
              missing.length === 0,
              missing.length > 0
                ? `it did not change ${formatList(missing, 5)}`
                : 'it changed them all',
            ),
          ]
        : []),
      ...(forbidden.length > 0 ? [checkNone('forbidden paths', matching(forbidden))] : []),
      ...(allowed
        ? [checkNone('paths that are not allowed', matching(allowed, counted, false))]
        : []),
    ];
    // A run that changes nothing is within every limit, and must not score for that.
    const changedNothing =
      minFiles > 0 &&
      [...counted, ...matching(required)].every(({ isSameContent }) => isSameContent);
    return findingOf(
      changedNothing ? checks.map(({ name }) => check(name, false, 'it changed nothing')) : checks,
    );
  });
}

export function warnings({ forbidden = [] }: GraderOfKind<'changes'>, start: Tree): string[] {
  return unmatchedPaths(forbidden, start).map(
    (path) => `forbidden names ${path}, which is not in the workspace, so only adding it fails`,
  );
}
