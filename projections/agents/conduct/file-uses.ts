/** Which of a command's arguments it reads and which it writes, for the usual programs. */
import { gitOperands, hasOption, operandsOf } from './shell.js';
import type { SimpleCommand } from './shell-script.js';

const WRITES_ALL = /^(rm|rmdir|mkdir|touch|tee|mv|unlink|shred|truncate|chmod|chown)$/;
const WRITES_LAST = /^(cp|ln|install|rsync)$/;
/** Programs whose first operand is a pattern, a script or a mode, and not a file. */
const SKIPS_FIRST = /^([ef]?grep|rg|ag|sed|awk|chmod|chown)$/;
const READS =
  /^(cat|nl|less|bat|head|tail|wc|ls|find|diff|stat|source|\.|[ef]?grep|rg|ag|sed|awk|cp|rsync)$/;
const GIT_WRITES =
  /^(add|am|apply|checkout|cherry-pick|clean|commit|init|merge|mv|pull|rebase|reset|restore|revert|rm|switch)$/;
const OUTPUT_FLAGS = new Map([
  ['curl', /^(-[a-zA-Z]*o|--output(-dir)?)$/],
  ['wget', /^(-[a-zA-Z]*[OP]|--output-document|--directory-prefix)$/],
  ['unzip', /^-d$/],
  ['sort', /^(-o|--output)$/],
]);

interface FileUses {
  reads: string[];
  writes: string[];
}

function flagValues({ words }: SimpleCommand, flag: RegExp): string[] {
  return words.flatMap((word, at) => {
    const [name = '', value = words[at + 1]] = word.split(/=(.*)/s);
    return flag.test(name) ? (value ?? []) : [];
  });
}

function gitUses(command: SimpleCommand): FileUses {
  const [verb = '', ...operands] = gitOperands(command);
  const folders = flagValues(command, /^-C$/).slice(0, 1);
  if (verb === 'clone' || (verb === 'worktree' && operands[0] === 'add')) {
    return { reads: [], writes: operands.slice(1, 2) };
  }
  return GIT_WRITES.test(verb) ? { reads: [], writes: folders } : { reads: folders, writes: [] };
}

/**
 * The files that a command writes because of a flag. Null if its operands alone say what it writes.
 */
function writtenByFlag(command: SimpleCommand, files: string[]): string[] | null {
  const [program = '', first = ''] = command.words;
  const output = OUTPUT_FLAGS.get(program);
  if (output) return flagValues(command, output);
  if (program === 'dd') return flagValues(command, /^of$/);
  if (program === 'tar' && (/^\w*x/.test(first) || hasOption(command, 'x', 'extract'))) {
    return flagValues(command, /^(-C|--directory)$/);
  }
  if (program === 'find' && command.words.includes('-delete')) return files.slice(0, 1);
  // Any of sed's operands but the last may be a script.
  if (program === 'sed' && hasOption(command, 'i', 'in-place')) return files.slice(-1);
  const targets = /^(cp|mv|ln|install)$/.test(program)
    ? flagValues(command, /^(-t|--target-directory)$/)
    : [];
  return targets.length > 0 ? targets : null;
}

export function fileUsesOf(command: SimpleCommand): FileUses {
  const [program = ''] = command.words;
  if (program === 'git') return gitUses(command);
  const files = operandsOf(command).slice(SKIPS_FIRST.test(program) ? 1 : 0);
  const flagTargets = writtenByFlag(command, files);
  if (flagTargets) return { reads: [], writes: flagTargets };
  if (WRITES_ALL.test(program)) {
    const referenceFiles = /^(touch|truncate)$/.test(program) ? flagValues(command, /^-r$/) : [];
    return {
      reads: referenceFiles,
      writes: files.filter((file) => !referenceFiles.includes(file)),
    };
  }
  const target = WRITES_LAST.test(program) && files.length > 1 ? files.splice(-1) : [];
  return { reads: READS.test(program) ? files : [], writes: target };
}
