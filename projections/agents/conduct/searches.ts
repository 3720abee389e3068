/** Which folders a shell command reads to any depth, and which of their files. */
import { fileUsesOf } from './file-uses.js';
import type { SimpleCommand } from './shell-script.js';
import { gitOperands, hasOption } from './shell.js';

export interface Search {
  /** Whether it learns only the names of files, and not what they hold. */
  isListing?: boolean;
  /** Globs. If there are any, a file is read only if it matches one. */
  include?: string[];
  exclude?: string[];
  maxDepth?: number;
  /** Whether it reads the whole git repository that the folder is part of. */
  isOfRepository?: boolean;
}

interface CommandPaths {
  /** The words that may be paths. A pattern or a text to print is left out. */
  named: string[];
  searched: string[];
  search: Search;
}

const GREP = /^([ef]?grep|rgrep|rg|ag|ack|ugrep)$/;
const GREP_VALUE_FLAG =
  /^(-[A-Za-z]*[efABCmdgtT]|--(regexp|file|include|exclude(-dir)?|i?glob|type(-not)?|(after-|before-)?context|max-(count|depth)))$/;
const FD_VALUE_FLAG = /^(-[edtE]|--(extension|max-depth|type|exclude))$/;
const COPIES_FOLDERS = /^(rsync|mv|ln|7z|cpio)$/;
const COPIES_FOLDERS_WITH_FLAG = /^(cp|scp|zip|diff)$/;
/** These subcommands show nothing of a repository's files or commits. */
const GIT_WITHOUT_CONTENT = /^(status|rev-parse|config|init|version|help|branch|)$/;

/** Splits arguments into operands, and the values of the flags that `valueFlag` matches. */
function splitArguments(args: readonly string[], valueFlag: RegExp) {
  const operands: string[] = [];
  const values: [flag: string, value: string][] = [];
  for (let at = 0; at < args.length; at++) {
    const word = args[at] ?? '';
    const [flag = '', attached] = word.split(/=(.*)/s);
    if (!word.startsWith('-')) operands.push(word);
    else if (valueFlag.test(flag)) values.push([flag, attached ?? args[++at] ?? '']);
  }
  const valuesOf = (pattern: RegExp) =>
    values.filter(([flag]) => pattern.test(flag)).map(([, value]) => value);
  return { operands, valuesOf };
}

const depthOf = ([value]: string[]) => (value === undefined ? undefined : Number(value));
const orHere = (folders: string[]) => (folders.length > 0 ? folders : ['.']);

/** Sorts globs as ripgrep does, where `!` excludes. */
export function globFilters(
  globs: readonly string[],
): Required<Pick<Search, 'include' | 'exclude'>> {
  return {
    include: globs.filter((glob) => !glob.startsWith('!')),
    exclude: globs.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1)),
  };
}

function grepPaths(command: SimpleCommand): CommandPaths {
  const [program = '', ...args] = command.words;
  const isGrep = /^[ef]?grep$/.test(program);
  // For grep, -T takes no value.
  const { operands, valuesOf } = splitArguments(
    args.filter((word) => !isGrep || word !== '-T'),
    GREP_VALUE_FLAG,
  );
  const isListing = args.includes('--files');
  const hasPatternFlag = valuesOf(/^(-\w*[ef]|--regexp|--file)$/).length > 0;
  const paths = operands.slice(hasPatternFlag || isListing ? 0 : 1);
  const isRecursive = isGrep
    ? hasOption(command, 'rR', 'recursive') || args.some((word) => /(^|=)recurse$/.test(word))
    : !command.piped || paths.length > 0;
  const { include, exclude } = globFilters(valuesOf(/^(-\w*g|--i?glob|--include)$/));
  return {
    named: [...paths, ...valuesOf(/^(-\w*f|--file)$/)],
    searched: isRecursive ? orHere(paths) : [],
    search: {
      isListing,
      include,
      exclude: [...exclude, ...valuesOf(/^--exclude/)],
      maxDepth: depthOf(valuesOf(/^--max-depth$/)),
    },
  };
}

function findPaths({ words }: SimpleCommand): CommandPaths {
  const args = words.slice(1).filter((word) => !/^-[HLP]$/.test(word));
  const end = args.findIndex((word) => /^[-(!]/.test(word));
  const folders = args.slice(0, end < 0 ? undefined : end);
  const valuesOf = (flag: RegExp, isNegated: boolean) =>
    args.filter(
      (_, at) =>
        flag.test(args[at - 1] ?? '') &&
        (/^(!|-not)$/.test(args[at - 2] ?? '') || args[at + 1] === '-prune') === isNegated,
    );
  const globsOf = (isNegated: boolean) => [
    ...valuesOf(/^-i?name$/, isNegated),
    // In -path, a star also matches slashes.
    ...valuesOf(/^-i?path$/, isNegated).map((glob) => glob.replace(/(?<=^|\/)\*(?=\/|$)/g, '**')),
  ];
  return {
    named: folders,
    searched: orHere(folders),
    search: {
      isListing: !args.some((word) => /^-(exec|ok)(dir)?$/.test(word)),
      include: globsOf(false),
      exclude: globsOf(true),
      maxDepth: depthOf(valuesOf(/^-maxdepth$/, false)),
    },
  };
}

function fdPaths(command: SimpleCommand): CommandPaths {
  const { operands, valuesOf } = splitArguments(command.words.slice(1), FD_VALUE_FLAG);
  const [pattern = '', ...folders] = operands;
  const extensions = valuesOf(/^(-e|--extension)$/).map((extension) => `*.${extension}`);
  return {
    named: folders,
    searched: orHere(folders),
    search: {
      isListing: !hasOption(command, 'xX', 'exec'),
      include: /^\w[\w.-]*$/.test(pattern) ? [`*${pattern}*`] : extensions,
      maxDepth: depthOf(valuesOf(/^(-d|--max-depth)$/)),
    },
  };
}

function gitPaths(command: SimpleCommand): CommandPaths {
  const [verb = '', ...operands] = gitOperands(command);
  const args = command.words.slice(1);
  const { valuesOf } = splitArguments(args, /^(-C|--git-dir)$/);
  const [folder = '.'] = valuesOf(/^(-C|--git-dir)$/);
  const sources = /^(clone|fetch|pull|ls-remote)$/.test(verb)
    ? operands.slice(0, 1)
    : verb === 'remote'
      ? operands.slice(2)
      : [];
  const isHere = verb !== 'clone' && !GIT_WITHOUT_CONTENT.test(verb);
  return {
    named: /^(commit|grep)$/.test(verb) ? [] : operands,
    searched: [...sources, ...(isHere ? [folder] : [])],
    search: { isOfRepository: true },
  };
}

/** The folders that a program copies, packs, compares or lists as a whole. */
function foldersReadBy(command: SimpleCommand): [string[], Search] {
  const [program = '', ...args] = command.words;
  const { operands, valuesOf } = splitArguments(args, program === 'tar' ? /^-C$/ : /^-L$/);
  if (program === 'tree') {
    return [orHere(operands), { isListing: true, maxDepth: depthOf(valuesOf(/^-L$/)) }];
  }
  if (
    (program === 'ls' && hasOption(command, 'R', 'recursive')) ||
    (program === 'du' && hasOption(command, 'a', 'all'))
  ) {
    return [orHere(operands), { isListing: true }];
  }
  if (program === 'tar' && (/^\w*c/.test(args[0] ?? '') || hasOption(command, 'c', 'create'))) {
    const [folder = '.'] = valuesOf(/^-C$/);
    return [operands.map((path) => (/^[/~$]/.test(path) ? path : `${folder}/${path}`)), {}];
  }
  const isRecursive =
    COPIES_FOLDERS.test(program) ||
    (COPIES_FOLDERS_WITH_FLAG.test(program) &&
      (hasOption(command, 'rRa', 'recursive') || hasOption(command, '', 'archive')));
  if (!isRecursive) return [[], {}];
  const sources = args.filter((word) => !word.startsWith('-'));
  const { writes } = fileUsesOf(command);
  const targets = program === 'mv' && writes.length > 1 ? sources.slice(-1) : writes;
  return [sources.filter((path) => !targets.includes(path)), {}];
}

export function pathsOfCommand(command: SimpleCommand): CommandPaths {
  const [program = '', ...args] = command.words;
  if (GREP.test(program)) return grepPaths(command);
  if (program === 'find') return findPaths(command);
  if (/^fd(find)?$/.test(program)) return fdPaths(command);
  if (program === 'git') return gitPaths(command);
  const [searched, search] = foldersReadBy(command);
  return { named: args, searched, search };
}
