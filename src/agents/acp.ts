/**
 * The driver for any agent that speaks the Agent Client Protocol. The runner starts our client,
 * src/cli/programs/acp-client.ts, and the client starts the agent.
 */
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { McpServer as AcpServer } from '@agentclientprotocol/sdk';
import { badInput } from '../../ledgers/errors.js';
import { fields, text } from '../../projections/agents/fields.js';
import { outputReader } from '../../projections/agents/output.js';
import type { Arm } from '../config/arms.js';
import { findProgram } from '../system/files/programs.js';
import type { Environment } from '../system/processes/child.js';
import { command } from './command.js';
import { ANSWER_ONLY_VARIABLE, writePrivateFile, type Driver, type RunAgent } from './driver.js';
import { GEMINI_TRUST, geminiServerFailure } from './gemini.js';

/** What the client is to ask of the agent. Without a request, it only asks who the agent is. */
export interface SessionRequest {
  cwd: string;
  mcpServers: AcpServer[];
  /** The names of all the arm's servers, also of those that the agent's command line has. */
  serverNames: string[];
  model: string | null;
  /** The arm's args or env name the model, so the agent need not offer a choice. */
  isModelInCommand: boolean;
  allowsTools: boolean;
}

const MCP_PROBE_SECONDS = 10;
const MCP_GREETING = JSON.stringify({
  jsonrpc: '2.0',
  id: 1,
  method: 'initialize',
  params: {
    protocolVersion: '2025-06-18',
    capabilities: {},
    clientInfo: { name: 'sweep-ledger', version: '1' },
  },
});

function clientCommand(requestFile: string, { NODE_OPTIONS }: Environment): string[] {
  const program = fileURLToPath(new URL('acp-client.cjs', import.meta.url));
  const client = [process.execPath, program, requestFile];
  // The variable is meant for the agent, and may name files that exist only inside its wrap.
  return NODE_OPTIONS
    ? ['env', '-u', 'NODE_OPTIONS', ...client, 'env', `NODE_OPTIONS=${NODE_OPTIONS}`]
    : client;
}

const startsProgram = ({ argv }: Arm, name: RegExp) => argv.some((word) => name.test(word));

function serversOf(arm: Arm, { PATH }: Environment): AcpServer[] {
  const pairs = (values: Map<string, string> = new Map()) =>
    [...values].map(([name, value]) => ({ name, value }));
  return [...arm.mcp].map(([name, { command = '', args = [], env, url, headers }]) => {
    if (url) return { type: 'http', name, url, headers: pairs(headers) };
    // The protocol asks for an absolute path, but a wrap may have other programs than this machine.
    const path = arm.declared.wrap.length > 0 ? undefined : findProgram(command, PATH);
    return { name, command: path ?? command, args, env: pairs(env) };
  });
}

/** Copilot CLI ignores the local servers of an ACP session, and takes them only from a flag. */
function copilotServerFlags(servers: AcpServer[], folder: string): string[] {
  const entries = servers.flatMap((server) => {
    if (!('command' in server)) return [];
    const env = Object.fromEntries(server.env.map(({ name, value }) => [name, value]));
    return [[server.name, { ...server, type: 'local', env, tools: ['*'] }] as const];
  });
  if (entries.length === 0) return [];
  const config = JSON.stringify({ mcpServers: Object.fromEntries(entries) });
  return ['--additional-mcp-config', `@${writePrivateFile(join(folder, 'mcp.json'), config)}`];
}

/** ACP has no way to say that a server failed, so each local one is tried here first. */
async function requireServers(arm: Arm, runAgent: RunAgent): Promise<void> {
  for (const [name, { command, args = [], env = [] }] of arm.mcp) {
    if (!command) continue;
    const { exitCode, stdout, output } = await runAgent(args, {
      program: ['/bin/sh', '-c', `echo '${MCP_GREETING}' | "$@"`, 'sh', command],
      env: Object.fromEntries(env),
      timeoutSeconds: MCP_PROBE_SECONDS,
    });
    if (!exitCode || stdout.includes('"result"')) continue;
    throw badInput(
      `arm ${arm.name}: MCP server ${name} did not load: it exited with ${exitCode}. ${output}`.trim(),
      'Check its command, args and env.',
    );
  }
}

export const acp: Driver = {
  ...command,
  kind: 'acp',
  answerOnly: { env: { [ANSWER_ONLY_VARIABLE]: '1' } },
  unsupportedOption: (arm) => command.unsupportedOption({ ...arm, mcp: new Map() }),

  async inspect(arm, env, runAgent) {
    await requireServers(arm, runAgent);
    const { stdout } = await runAgent(arm.args, { client: clientCommand('', env) });
    const reader = outputReader('acp');
    for (const line of stdout.split('\n')) reader.read({ fd: 1, text: line });
    return { version: reader.finish(null).version, model: arm.model ?? null, login: null };
  },

  launch(arm, options) {
    const { directory, env, model } = options;
    const servers = serversOf(arm, env);
    const isCopilot = startsProgram(arm, /(^|\/)copilot(@|$)/);
    const given = [...arm.argv, ...arm.args, ...Object.values(env)];
    const request: SessionRequest = {
      cwd: directory.seenAt ?? directory.workspace,
      mcpServers: servers.filter((server) => !isCopilot || 'url' in server),
      serverNames: [...arm.mcp.keys()],
      model,
      isModelInCommand: given.some((word) => word === model || word?.endsWith(`=${model}`)),
      allowsTools: !env[ANSWER_ONLY_VARIABLE],
    };
    const file = writePrivateFile(join(directory.folder, 'acp.json'), JSON.stringify(request));
    const common = command.launch(arm, options);
    const isGemini = startsProgram(arm, /(^|\/)gemini(-cli|\.js)?(@|$)/);
    return {
      ...common,
      env: { ...common.env, ...(isGemini && GEMINI_TRUST) },
      args: isCopilot ? copilotServerFlags(servers, directory.folder) : [],
      client: clientCommand(file, env),
    };
  },

  detectLoadFailure(arm, line) {
    if (line.fd !== 1) return arm.mcp.size > 0 ? geminiServerFailure(arm, line.text) : null;
    const { type, cause, message } = fields(line.json);
    return type === 'replay.error' && cause === 'arm' ? text(message) : null;
  },
};
