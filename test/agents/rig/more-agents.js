// As in agents.js, for Gemini CLI and for the agents that the tests drive over ACP.
import { API_KEY } from './agents.js';

export const gemini = {
  kind: 'gemini',
  model: 'gemini-2.5-pro',
  rulesFile: '.gemini/GEMINI.md',
  env: (url) => ({ GEMINI_API_KEY: API_KEY, GOOGLE_GEMINI_BASE_URL: url }),
  settings: (url, server) => ({
    '.gemini/settings.json': {
      privacy: { usageStatisticsEnabled: false },
      mcpServers: server && { own: { command: 'sh', args: ['-c', server] } },
    },
  }),
  shell: (command) => ({ name: 'run_shell_command', args: { command } }),
  create: (file_path, content) => ({ name: 'write_file', args: { file_path, content } }),
  mcp: (server, tool) => ({ name: `mcp_${server}_${tool}`, args: {} }),
};

export const geminiOverAcp = { ...gemini, kind: 'acp', argv: ['gemini', '--acp'] };

export const copilotOverAcp = {
  kind: 'acp',
  argv: ['copilot', '--acp', '--no-auto-update'],
  model: 'gpt-4.1',
  env: (url) => ({
    COPILOT_OFFLINE: 'true',
    COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
    COPILOT_PROVIDER_API_KEY: API_KEY,
    COPILOT_MODEL: 'gpt-4.1',
  }),
  settings: () => ({}),
  shell: (command) => ({ name: 'bash', args: { command, description: 'Run a command' } }),
  mcp: (server, tool) => ({ name: `${server}-${tool}`, args: {} }),
};
