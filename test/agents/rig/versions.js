// The agents that the tests install, and where.
import { machine } from 'node:os';
import { fileURLToPath } from 'node:url';

export const PINNED = {
  claude: { name: '@anthropic-ai/claude-code', version: '2.1.358' },
  codex: { name: '@openai/codex', version: '0.177.3' },
  opencode: { name: 'opencode-ai', version: '1.19.5' },
  gemini: { name: '@google/gemini-cli', version: '0.72.0' },
  copilot: { name: '@github/copilot', version: '1.0.102' },
};

/** Each group has a folder of its own, so that a new version installs only its group again. */
export const INSTALLS = [['claude', 'codex', 'opencode'], ['gemini'], ['copilot']].map((agents) => {
  const packages = agents.map((agent) => PINNED[agent]);
  const key = packages.map(({ version }) => version).join('-');
  const folder = fileURLToPath(
    new URL(`../../../node_modules/.cache/agents-${key}`, import.meta.url),
  );
  return { agents, packages, folder, programs: `${folder}/node_modules/.bin` };
});

export const installOf = (agent) => INSTALLS.find(({ agents }) => agents.includes(agent));
export const PROGRAMS = INSTALLS.map(({ programs }) => programs);

/** opencode downloads ripgrep to load a skill, unless it is on the PATH. codex comes with one. */
export const RIPGREP_FOLDER =
  `${installOf('codex').folder}/node_modules/@openai/codex-linux-${process.arch}` +
  `/vendor/${machine()}-unknown-linux-musl/codex-path`;
