/** The `replay` command. Only flags are defined here; each subcommand loads when it is run. */
import { existsSync } from 'node:fs';
import { Command, Option } from 'commander';
import { fileError, ReplayError } from '../../ledgers/errors.js';
import { requireWritingPlatform } from '../../ledgers/writing/platform.js';
import manifest from '../../package.json' with { type: 'json' };
import type { AmendFlags } from './commands/amend.js';
import type { CheckFlags } from './commands/check.js';
import { withCertifyFlags, withEvolveFlags } from './commands/evolve-flags.js';
import type { CertifyFlags, EvolveFlags } from './commands/evolve.js';
import type { ExportFlags } from './commands/export.js';
import {
  commaList,
  count,
  nonEmptyString,
  port,
  positiveInteger,
  positiveNumber,
  repeatable,
  resultFormatOption,
  waitOption,
} from './commands/flag-values.js';
import { withWorkerFlags } from './commands/fleet-flags.js';
import { commandsFirst } from './commands/help.js';
import type { HtmlFlags } from './commands/html.js';
import { withImportFlags } from './commands/import-flags.js';
import type { ImportFlags } from './commands/import.js';
import type { InitFlags } from './commands/init.js';
import { withProjectionFlags, withReportFlags } from './commands/projection-flags.js';
import type { RescoreFlags } from './commands/rescore.js';
import { withRunFlags } from './commands/run-flags.js';
import type { RunFlags } from './commands/run.js';
import { withSearchFlags } from './commands/search-flags.js';
import type { SearchFlags } from './commands/search.js';
import type { ShowFlags } from './commands/show.js';
import { AB_BENCH_ONLY, withSuiteFlags } from './commands/suite-flags.js';
import type { TailFlags } from './commands/tail.js';
import type { ViewFlags } from './commands/view.js';
import type { WorkerFlags } from './commands/worker.js';
import { OutputClosed, printError, type ResultFormat } from './terminal/output.js';

type ReplayFlags = HtmlFlags & { brief?: boolean };

const program = new Command('replay')
  .description(
    'Run A/B sweeps of coding agents, record them in a ledger, and report which arm is better. `replay <ledger>` prints the report; the ledger may be gzipped, or - for standard input. `replay <command> --help` lists the flags of a command.',
  )
  .version(manifest.version)
  .enablePositionalOptions()
  .usage('<command> | <ledger> [options]')
  .configureHelp({ formatHelp: commandsFirst, subcommandTerm: (command) => command.name() })
  .addHelpText(
    'after',
    '\nA first sweep:\n  replay init first && replay run first/sweep.yaml\n\nFrom a table of results to an answer:\n  replay import results.csv --into ledger.jsonl\n  replay ledger.jsonl',
  );

withProjectionFlags(program.optionsGroup('Options for `replay <ledger>`:'), 'html')
  .argument('[ledger]')
  .option('--until <seq>', 'read the ledger only up to this entry', count)
  .option(
    '--gate <gate>',
    'exit 4 unless: better, no-worse=SHARE, cost=RATIO, tokens=RATIO or time=RATIO; add :ARM for one arm; repeatable',
    repeatable,
  )
  .option(
    '--no-transcripts',
    'with --format html: leave out prompts, transcripts, diffs and checks',
  )
  .option('--brief', 'with --format markdown: at most 20 lines, for a pull request')
  .allowExcessArguments()
  .action(async (ledger: string | undefined, { transcripts, brief, ...flags }: ReplayFlags) => {
    if (ledger === undefined) program.help({ error: true });
    else if (program.args.length > 1 || (/^[a-z-]{2,}$/.test(ledger) && !existsSync(ledger))) {
      const commands = program.commands.map((command) => command.name());
      throw (await import('./commands/unknown-command.js')).unknownCommandError(
        program.args,
        commands,
      );
    } else if (brief) {
      await (await import('./commands/brief.js')).briefCommand(ledger, { ...flags, transcripts });
    } else if (flags.format === 'html') {
      await (await import('./commands/html.js')).html(ledger, { ...flags, transcripts });
    } else if (!transcripts) program.error('error: --no-transcripts applies only to --format html');
    else await (await import('./commands/project.js')).projectCommand(ledger, flags);
  });

/** These write a ledger or start processes, and may create other files before they do. */
const WRITING_COMMANDS = /^(run|check|worker|evolve|certify|rescore|amend|import|append|repair)$/;

program.hook('preAction', async (_, command) => {
  const { dryRun, mode, fromGit } = command.opts();
  const isWriting = WRITING_COMMANDS.test(command.name()) || fromGit !== undefined;
  if (isWriting && !dryRun && mode !== 'dry-run') await requireWritingPlatform();
});

const subcommand = (usage: string, description: string) =>
  program
    .command(usage)
    .description(description)
    .allowExcessArguments(false)
    .showHelpAfterError(`  Usage: replay ${usage} [options]. --help lists them.`);

program.commandsGroup('Run a sweep:');

withSuiteFlags(
  subcommand('init [folder]', 'write a sweep file: an example, or from git history or a suite')
    .option(
      '--agent <kind>',
      'scripted, claude, codex, opencode or gemini (default: scripted, or claude with --from-git)',
      nonEmptyString,
    )
    .option('--evolve', 'write an example improvement loop, with its git repository')
    .option(
      '--from <suite>',
      "convert a skill's folder or its evals.json, an ab-bench-v2 corpus or a harness-kit suite",
      nonEmptyString,
    )
    .option(
      '--skill <dir>',
      "with a skill's evals: its folder, if the file is not in it",
      nonEmptyString,
    )

    .option(
      '--seeds, --reps <n>',
      'with --from or --from-git: how often to run each task',
      positiveInteger,
    )
    .optionsGroup('For tasks from git history:')
    .option('--from-git <repo>', "a repository's folder or URL", nonEmptyString)
    .option(
      '--setup <command>',
      'the command that installs dependencies (default: detected)',
      nonEmptyString,
    )
    .option(
      '--test <command>',
      'the command that runs the tests and reports each one (default: detected)',
      nonEmptyString,
    )
    .option('--limit <n>', 'stop at this many tasks (default: 40)', positiveInteger)
    .option('--since <date|commit>', 'use only the changes after this', nonEmptyString)
    .option('--write-prompts', 'have the agent write the prompts, which costs money')
    .option(
      '--prompt-budget <usd>',
      'the most that --write-prompts may spend (default: 5)',
      positiveNumber,
    ),
)
  .addOption(
    new Option('--arms <a,b>', "which of the corpus's arms to write")
      .argParser(commaList)
      .helpGroup(AB_BENCH_ONLY),
  )
  .action(async (folder: string | undefined, flags: InitFlags) =>
    (await import('./commands/init.js')).init(folder ?? '.', flags),
  );

subcommand('check <sweep-file>', "try each task's graders on its solution and on doing nothing")
  .option('--tasks <a,b>', 'only these tasks', commaList)
  .option(
    '--repeats <n>',
    'try each this many times (default: grading.repeats, or 3)',
    positiveInteger,
  )
  .option('--concurrency <n>', 'check this many tasks at a time', positiveInteger)
  .addOption(resultFormatOption('the result'))
  .action(async (file: string, flags: CheckFlags) =>
    (await import('./commands/check.js')).checkCommand(file, flags),
  );

withRunFlags(subcommand('run [sweep-file]', 'run a sweep, or resume it')).action(
  async (file: string | undefined, flags: RunFlags) =>
    (await import('./commands/run.js')).run(file, flags),
);

subcommand('audit <ledger>', 'say what happened, what it cost, and what a resume will do')
  .addOption(resultFormatOption('the result'))
  .action(async (ledger: string, flags: { format?: ResultFormat }) =>
    (await import('./commands/audit.js')).auditCommand(ledger, flags),
  );

program.commandsGroup('Read the results:');

subcommand('show <ledger> <run>', 'print one run, named by its id or as task/arm/seed')
  .addOption(new Option('--raw', "print the agent's stdout as recorded").conflicts('format'))
  .addOption(new Option('--diff', 'print its changes as a patch').conflicts(['raw', 'format']))
  .addOption(
    new Option('--checkout <dir>', 'rebuild its final workspace in a new folder')
      .argParser(nonEmptyString)
      .conflicts(['raw', 'format']),
  )
  .addOption(
    new Option('--grader-output', 'print all that its graders printed').conflicts([
      'raw',
      'diff',
      'checkout',
      'format',
    ]),
  )
  .option('--scoring <name>', 'show this verdict (default: the newest finished scoring)')
  .option('--until <seq>', 'read the ledger only up to this entry', count)
  .addOption(resultFormatOption('the result'))
  .action(async (ledger: string, run: string, flags: ShowFlags) =>
    (await import('./commands/show.js')).show(ledger, run, flags),
  );

withSearchFlags(
  subcommand(
    'search <ledger> <regex>',
    'search answers, transcripts, tool calls, diffs and grader output',
  ),
).action(async (ledger: string, regex: string, flags: SearchFlags) =>
  (await import('./commands/search.js')).search(ledger, regex, flags),
);

withProjectionFlags(
  subcommand('tail <ledger>', 'keep a report up to date in the terminal while a sweep runs'),
)
  .option('--exit-when-done', 'end when the sweep does')
  .action(async (ledger: string, flags: TailFlags) =>
    (await import('./commands/tail.js')).tail(ledger, flags),
  );

withReportFlags(
  subcommand('view <ledger>', 'serve a live page on this machine, and print its address'),
)
  .option('--port <n>', 'the port to listen on (default: a free one)', port)
  .action(async (ledger: string, flags: ViewFlags) =>
    (await import('./commands/view.js')).view(ledger, flags),
  );

program.commandsGroup('Correct the results:');

withSuiteFlags(
  subcommand('rescore <ledger> [sweep-file]', 'grade the stored runs again, launching no agent')
    .option('--as <name>', 'the name of the new scoring (default: rescore-N)', nonEmptyString)
    .option('--remeasure', 'also read status, tokens and cost from the stored output again')
    .option('--force', 'run even the graders that have not changed')
    .option('--concurrency <n>', 'grade this many runs at a time', positiveInteger)
    .addOption(resultFormatOption('what changed')),
).action(async (ledger: string, file: string | undefined, flags: RescoreFlags) =>
  (await import('./commands/rescore.js')).rescoreCommand(ledger, file, flags),
);

subcommand('amend <ledger>', 'record a correction, deleting nothing')
  .requiredOption('--reason <text>', 'why; every report shows it', nonEmptyString)
  .option('--exclude-task <id>', 'neither run nor count this task; repeatable', repeatable)
  .option('--exclude-arm <name>', 'neither run nor count this arm; repeatable', repeatable)
  .option('--pass <run>', 'count a run (its id or task/arm/seed) as a pass; repeatable', repeatable)
  .option('--fail <run>', 'count a run as a failure; repeatable', repeatable)
  .option('--undo', 'withdraw what the other flags name, or else the last amendment')
  .addOption(waitOption())
  .addOption(resultFormatOption('the amendments'))
  .action(async (ledger: string, flags: AmendFlags) =>
    (await import('./commands/amend.js')).amend(ledger, flags),
  );

program.commandsGroup('Exchange results with other tools:');

withImportFlags(
  subcommand('import <path...>', "add results from tables, other tools' files or another ledger"),
).action(async (paths: string[], flags: ImportFlags) =>
  (await import('./commands/import.js')).importCommand(paths, flags),
);

subcommand(
  'export <ledger>',
  "write a ledger's results in another tool's format, or a copy to share",
)
  .requiredOption(
    '--to <kind>',
    'ledger, ab-bench-v2, harness-kit, tangle-cost, tangle-staircase, atif or junit',
  )
  .requiredOption(
    '--out <path>',
    'the file or folder to write, or - for standard output',
    nonEmptyString,
  )
  .option('--scoring <name>', 'use these verdicts (default: the newest finished scoring)')
  .option('--where <tag>', 'only tasks with this tag, as for a report; repeatable', repeatable)
  .option(
    '--redact <text>',
    'with --to ledger: remove this text everywhere; repeatable',
    repeatable,
  )
  .option('--until <seq>', 'read the ledger only up to this entry', count)
  .option('--force', 'replace a file that is not an export, or write into a non-empty folder')
  .action(async (ledger: string, flags: ExportFlags) =>
    (await import('./commands/export.js')).exportCommand(ledger, flags),
  );

subcommand('append <ledger>', 'add results or raw events from standard input, one a line')
  .addOption(waitOption())
  .action(async (ledger: string, flags: { wait?: number }) =>
    (await import('./commands/append.js')).append(ledger, flags),
  );

program.commandsGroup('Look after a ledger:');

subcommand('verify <ledger>', 'check every hash, entry and blob')
  .option('--expect <hash>', 'fail unless the ledger holds this hash, which you noted earlier')
  .addOption(new Option('--format <format>', 'how to print the result').choices(['text', 'json']))
  .action(async (ledger: string, flags: { expect?: string; format?: string }) =>
    (await import('./commands/verify.js')).verifyCommand(ledger, flags),
  );

subcommand('repair <ledger>', 'cut a ledger off at its damage, or salvage what follows it')
  .option('--salvage', 'keep every entry that can be trusted, even if an earlier repair cut it')
  .addOption(waitOption())
  .action(async (ledger: string, flags: { wait?: number; salvage?: boolean }) =>
    (await import('./commands/repair.js')).repair(ledger, flags),
  );

program.commandsGroup('More commands:');

withWorkerFlags(subcommand('worker', 'take runs from sweeps that were started with --nats')).action(
  async (flags: WorkerFlags) => (await import('./commands/worker.js')).worker(flags),
);

withEvolveFlags(
  subcommand('evolve <loop-file>', 'let agents propose changes, and keep those that do better'),
).action(async (file: string, flags: EvolveFlags) =>
  (await import('./commands/evolve.js')).evolve(file, flags),
);

withCertifyFlags(
  subcommand('certify <loop-file>', "test a loop's winner on tasks that the loop never saw"),
).action(async (file: string, flags: CertifyFlags) =>
  (await import('./commands/evolve.js')).certifyCommand(file, flags),
);

program
  .helpCommand(true)
  .parseAsync()
  .catch((thrown: unknown) => {
    const error = fileError(thrown, 'go on');
    if (error instanceof OutputClosed) return;
    if (!(error instanceof ReplayError)) throw error;
    printError(error.message, error.hint);
    process.exitCode = error.code === 'damage' ? 3 : 1;
  });
