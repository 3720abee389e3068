/**
 * acp-client REQUEST_FILE COMMAND...
 *
 * Starts an agent that speaks the Agent Client Protocol, and gives it the prompt on stdin. All that
 * the agent says is printed unchanged, for projections/agents/acp.ts to read. The requests sent to
 * the agent are not printed, because they hold the secrets of MCP servers. If REQUEST_FILE is '',
 * the agent is only asked who it is.
 *
 * This program runs outside the sandbox and the wrap, so it offers the agent no files or terminals.
 */
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { Readable, Writable } from 'node:stream';
import {
  client,
  methods,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
  type NewSessionResponse,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
} from '@agentclientprotocol/sdk';
import { messageOf } from '../../../ledgers/errors.js';
import type { SessionRequest } from '../../agents/acp.js';

const LINE_FEED = 0x0a;
const EXIT_CANNOT_START = 126;
const EXIT_INTERRUPTED = 130;
/** How long to keep reading after the agent has exited, if a process of its holds stdout open. */
const DRAIN_MS = 1000;

const [requestFile = '', program = '', ...args] = process.argv.slice(2);
const session = requestFile
  ? (JSON.parse(readFileSync(requestFile, 'utf8')) as SessionRequest)
  : null;
const agentProcess = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
const state: { sessionId?: string; isCancelled: boolean } = { isCancelled: false };

function report(type: string, details: object): void {
  process.stdout.write(`${JSON.stringify({ type, ...details })}\n`);
}

/** The agent cannot run the arm as it is declared. `cause` says what the runner is to block. */
class Unsupported extends Error {
  constructor(
    override readonly cause: 'arm' | 'model',
    message: string,
  ) {
    super(message);
  }
}

/** Prints only whole lines, so that a report never lands in the middle of one. */
async function* printAndForward(output: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const print = (parts: Buffer[]) =>
    new Promise((resolve) => process.stdout.write(Buffer.concat(parts), resolve));
  let partialLine: Buffer[] = [];
  for await (const chunk of output) {
    const end = chunk.lastIndexOf(LINE_FEED) + 1;
    if (end > 0) {
      await print([...partialLine, chunk.subarray(0, end)]);
      partialLine = [];
    }
    partialLine.push(chunk.subarray(end));
    yield chunk;
  }
  if (partialLine.some(({ length }) => length > 0)) {
    await print([...partialLine, Buffer.from('\n')]);
  }
}

/** Nobody is there to ask. An agent may save "always" in the user's settings, so "once" is preferred. */
function answerPermission({
  toolCall,
  options,
}: RequestPermissionRequest): RequestPermissionResponse {
  const kinds = [...(session?.allowsTools ? ['allow_once', 'allow_always'] : []), 'reject_once'];
  const [option] = state.isCancelled
    ? []
    : kinds.flatMap((kind) => options.filter((each) => each.kind === kind));
  report('replay.permission', {
    toolCallId: toolCall.toolCallId,
    answer: option?.kind ?? (state.isCancelled ? 'cancelled' : 'no_option'),
  });
  return {
    outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' },
  };
}

const connection = client({ name: 'sweep-ledger' })
  .onRequest(methods.client.session.requestPermission, ({ params }) => answerPermission(params))
  .connect(
    ndJsonStream(
      Writable.toWeb(agentProcess.stdin),
      Readable.toWeb(
        Readable.from(printAndForward(agentProcess.stdout)),
      ) as ReadableStream<Uint8Array>,
    ),
  );
const { agent } = connection;

/** `models` and `session/set_model` are from an earlier draft, which Gemini CLI still follows. */
type Session = NewSessionResponse & { models?: { currentModelId?: string } | null };

async function selectModel(
  { sessionId, configOptions, models }: Session,
  { model, isModelInCommand }: SessionRequest,
): Promise<void> {
  const option = configOptions?.find(({ category, id }) => category === 'model' || id === 'model');
  if (model === null || model === (option?.currentValue ?? models?.currentModelId)) return;
  if (option) {
    const choice = { sessionId, configId: option.id, value: model };
    await agent.request(methods.agent.session.setConfigOption, choice);
  } else if (models) {
    await agent.request('session/set_model', { sessionId, modelId: model });
  } else if (!isModelInCommand) {
    throw new Unsupported(
      'model',
      `this agent offers no choice of model over ACP; select ${model} in its args or env`,
    );
  }
}

async function converse(): Promise<void> {
  const { protocolVersion, agentCapabilities, agentInfo } = await agent.request(
    methods.agent.initialize,
    {
      protocolVersion: PROTOCOL_VERSION,
      clientCapabilities: {},
    },
  );
  if (!session) process.exit(0);
  if (protocolVersion !== PROTOCOL_VERSION) {
    throw new Unsupported(
      'arm',
      `this agent speaks version ${protocolVersion} of ACP, and the runner version ${PROTOCOL_VERSION}`,
    );
  }
  const { cwd, mcpServers } = session;
  const remote = mcpServers.find((server) => 'url' in server);
  if (remote && !agentCapabilities?.mcpCapabilities?.http) {
    throw new Unsupported(
      'arm',
      `MCP server ${remote.name} did not load: this agent takes no server by url`,
    );
  }
  const local = mcpServers.find((server) => 'command' in server);
  if (local && agentInfo?.name === 'Copilot') {
    throw new Unsupported(
      'arm',
      `MCP server ${local.name} did not load: Copilot takes it only as a flag, which it gets if agent.argv names copilot`,
    );
  }
  const created = await agent.request(methods.agent.session.new, { cwd, mcpServers });
  await selectModel(created, session).catch((error: unknown) => {
    if (!(error instanceof RequestError)) throw error;
    throw new Unsupported(
      'model',
      `this agent refused the model ${session.model}: ${error.message}`,
    );
  });
  report('replay.session', { model: session.model, mcpServers: session.serverNames });
  state.sessionId = created.sessionId;
  await agent.request(methods.agent.session.prompt, {
    sessionId: created.sessionId,
    prompt: [{ type: 'text', text: readFileSync(0, 'utf8') }],
  });
}

// A cancelled agent still replies to the prompt, and may say there what it has spent.
process.on('SIGINT', () => {
  const { sessionId } = state;
  if (sessionId === undefined) process.exit(EXIT_INTERRUPTED);
  state.isCancelled = true;
  agent.notify(methods.agent.session.cancel, { sessionId }).catch(() => undefined);
});

agentProcess.on('error', (error) => {
  console.error(`cannot start: ${error.message}`);
  process.exit(EXIT_CANNOT_START);
});
agentProcess.on('exit', (code, signal) => {
  process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? 1);
  setTimeout(() => process.exit(), DRAIN_MS).unref();
});

converse()
  .catch((error: unknown) => {
    if (error instanceof Unsupported) {
      report('replay.error', { message: error.message, cause: error.cause });
    } else if (!(error instanceof RequestError)) {
      // The agent's own error replies are printed already.
      console.error(`Warning: the connection to the agent ended: ${messageOf(error)}`);
    }
  })
  // The end of its input tells the agent to exit. If it does not, the runner's grace ends it.
  .finally(() => agentProcess.stdin.end());
