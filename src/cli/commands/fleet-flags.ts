import { InvalidArgumentError, Option, type Command } from 'commander';
import { DEFAULT_LEASE_SECONDS, DEFAULT_QUEUE, QUEUE_NAME } from '../../fleet/options.js';
import { nonEmptyString, positiveInteger } from './flag-values.js';

function queueName(value: string): string {
  if (QUEUE_NAME.test(value)) return value;
  throw new InvalidArgumentError('Expected up to 32 letters, digits, _ and -.');
}

function withConnectionFlags(command: Command): Command {
  return command
    .option(
      '--queue <name>',
      `workers serve only the sweeps of their own queue (default: "${DEFAULT_QUEUE}")`,
      queueName,
    )
    .optionsGroup('To log in to NATS:')
    .option('--nats-creds <file>', 'a NATS credentials file (or NATS_CREDS)', nonEmptyString)
    .option('--nats-nkey <file>', 'an NKey seed (or NATS_NKEY)', nonEmptyString)
    .option(
      '--nats-ca <file>',
      "the authority of the server's certificate (or NATS_CA)",
      nonEmptyString,
    )
    .option('--nats-cert <file>', 'a client certificate (or NATS_CERT)', nonEmptyString)
    .option('--nats-key <file>', "that certificate's key (or NATS_KEY)", nonEmptyString);
}

export function withCoordinatorFlags(command: Command): Command {
  command
    .optionsGroup('On many machines:')
    .option('--nats <url>', 'send the runs to workers through this NATS server', nonEmptyString)
    .option(
      '--lease <seconds>',
      `how long a worker may be silent before its runs are given to another (default: ${DEFAULT_LEASE_SECONDS})`,
      positiveInteger,
    )
    .option('--allow-unsent', 'go on, although a script names files that workers are not sent')
    .option(
      '--abandon-workers',
      'give up the runs that workers still hold, to go on without --nats or with --fresh',
    );
  return withConnectionFlags(command);
}

export function withWorkerFlags(command: Command): Command {
  command
    .addOption(
      new Option('--nats <url>', 'the NATS server')
        .env('NATS_URL')
        .argParser(nonEmptyString)
        .makeOptionMandatory(),
    )
    .option(
      '--concurrency <n>',
      'how many runs to make at a time, and as many gradings',
      positiveInteger,
      1,
    )
    .option('--name <name>', "the worker's name in the ledger (default: HOST-PID)", nonEmptyString)
    .option(
      '--cache <dir>',
      'where to keep workspaces (default: ~/.cache/sweep-ledger)',
      nonEmptyString,
    );
  return withConnectionFlags(command);
}
