/** Calls a JavaScript file's default export, in a process of its own so that it can be stopped. */
import { join, relative } from 'node:path';
import { writePrivateFile } from '../agents/driver.js';
import type { GraderOfKind } from '../config/graders.js';
import type { LocalFiles } from '../config/local-files.js';
import type { At } from '../config/read.js';
import { digestScript } from '../config/commands/version-1.js';
import { describeExit } from '../system/processes/capture.js';
import { NoVerdictError, type Finding, type GradingSubject } from './grader.js';
import { programContent, runProgram, writeInput } from './program.js';
import { parseFinding } from './result.js';

export { warnings } from './program.js';

/**
 * The script that imports and calls the user's module. It is written into the grader's job
 * directory, where a sandbox can see it.
 */
const HOST_SCRIPT = `import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';

const [module, input] = process.argv.slice(2);
const print = (value, then) => process.stdout.write('\\n' + JSON.stringify(value) + '\\n', then);
const spend = (usage) => print({ ...usage, type: 'replay.usage' });
const { default: grade } = await import(pathToFileURL(module));
if (typeof grade !== 'function') throw new Error('its default export is not a function');
const result = await grade({ ...JSON.parse(readFileSync(input, 'utf8')), spend });
const short = { boolean: { pass: result }, number: { score: result } }[typeof result];
print(short ?? { ...result }, () => process.exit(0));
`;
type Config = GraderOfKind<'module'>;

export async function content(config: Config, local: LocalFiles, at: At) {
  return {
    ...(await programContent(config, local, at)),
    path: await digestScript(local, [...at, 'path'], config.path),
  };
}

export function commandLine({ path }: Config, local: LocalFiles): string[] {
  return ['node', `./${relative(local.file.folder, local.absolute(path))}`];
}

export async function grade(config: Config, subject: GradingSubject): Promise<Finding> {
  const result = await runProgram(config, subject, async (cellContext) => {
    const host = writePrivateFile(join(cellContext.directory.folder, 'host.mjs'), HOST_SCRIPT);
    return {
      argv: [
        process.execPath,
        host,
        cellContext.local.absolute(config.path),
        await writeInput(subject, cellContext, config.options),
      ],
    };
  });
  if (result.exitCode !== 0) throw new NoVerdictError(describeExit(result));
  return parseFinding(result, config.path);
}

export const readsTranscript = () => true;
