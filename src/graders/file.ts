/** Checks of a file's final content, and of whether it was touched. */
import { formatList, plural } from '../../projections/base/format.js';
import { compileRegex } from '../config/fields.js';
import { STATES, type GraderOfKind } from '../config/graders.js';
import { significantChanges } from '../workspace/evidence.js';
import type { Tree } from '../workspace/item.js';
import type { WorkspaceTrees } from '../workspace/layers.js';
import {
  check,
  findingOf,
  quoteExcerpt,
  type Check,
  type Finding,
  type GradingSubject,
} from './grader.js';
import { matches } from './matches.js';
import { itemAt, occurrences, textAt } from './trees.js';

const MISSING: [boolean, string] = [false, 'there is no such file'];
type Config = GraderOfKind<'file'>;

/** A missing file fails every content check, so that deleting the file cannot satisfy `absent`. */
function contentChecks(
  { contains = [], atLeast = new Map<string, number>(), absent = [], regex = [] }: Config,
  path: string,
  tree: Tree,
): Check[] {
  const text = textAt(tree, path);
  const checkText = (name: string, test: (text: string) => [pass: boolean, reason: string]) =>
    check(`${path} ${name}`, ...(text === null ? MISSING : test(text)));
  const countTest =
    (part: string, holds: (count: number) => boolean) =>
    (text: string): [boolean, string] => {
      const count = occurrences(text, part);
      return [holds(count), `it is there ${plural(count, 'time')}`];
    };
  return [
    ...contains.map((part) =>
      checkText(
        `contains ${quoteExcerpt(part)}`,
        countTest(part, (count) => count > 0),
      ),
    ),
    ...[...atLeast].map(([part, minimum]) =>
      checkText(
        `contains ${quoteExcerpt(part)} at least ${plural(minimum, 'time')}`,
        countTest(part, (count) => count >= minimum),
      ),
    ),
    ...absent.map((part) =>
      checkText(
        `lacks ${quoteExcerpt(part)}`,
        countTest(part, (count) => count === 0),
      ),
    ),
    ...regex.map((source) =>
      checkText(`matches /${source}/`, (text) =>
        matches(compileRegex(source), text) ? [true, 'it does'] : [false, 'it does not'],
      ),
    ),
  ];
}

function stateChecks(config: Config, path: string, workspaces: WorkspaceTrees): Check[] {
  const [itemBefore, itemAfter] = [itemAt(workspaces.before, path), itemAt(workspaces.after, path)];
  const touched = significantChanges(workspaces).filter((each) =>
    `${each.path}/`.startsWith(`${path}/`),
  );
  // A change of mode alone does not count as an edit, and an empty file does not count as new.
  const isEdited = touched.some(({ isSameContent }) => !isSameContent);
  const isEmpty = textAt(workspaces.after, path)?.trim() === '';
  const holds = {
    changed: Boolean(itemAfter) && isEdited,
    unchanged: touched.length === 0,
    new: !itemBefore && touched.length > 0 && !isEmpty,
    deleted: Boolean(itemBefore) && !itemAfter,
  };
  const changeSummary = formatList(
    touched.map((each) => `${each.path} was ${each.change}`),
    3,
  );
  const reason =
    touched.length > 0
      ? `${changeSummary}${isEmpty ? ', and is empty' : ''}`
      : itemAfter
        ? 'it is as it was'
        : 'there is no such file';
  return STATES.filter((state) => config[state]).map((state) =>
    check(`${path} is ${state}`, holds[state], reason),
  );
}

export function grade(config: Config, subject: GradingSubject): Promise<Finding> {
  return subject.files((workspaces) =>
    findingOf(
      config.path.flatMap((path) => [
        ...stateChecks(config, path, workspaces),
        ...contentChecks(config, path, workspaces.after),
      ]),
    ),
  );
}

export function falsePremises(config: Config, start: Tree): string[] {
  return config.path.flatMap((path) => {
    const exists = itemAt(start, path) !== undefined;
    if (exists && config.new) return [`${path} is to be new, and is already there`];
    const mustExist =
      config.changed ??
      config.unchanged ??
      config.deleted ??
      (!config.new && config.absent?.length);
    if (!exists && mustExist) return [`there is no ${path} to begin with`];
    const alreadyPassing = config.unchanged
      ? []
      : contentChecks(config, path, start).filter(({ pass }) => pass);
    return alreadyPassing.map(({ name }) => `${name} before any edit`);
  });
}
