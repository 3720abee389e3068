/** Finds in a run's tool calls whether it used a skill, an MCP server or a tool. */
import { callsIn, type ToolCall, type Turn } from '../agent.js';
import { fields, text } from '../fields.js';
import { absolutePath, locateCalls, type LocatedCall } from './path-accesses.js';
import { operandsOf } from './shell.js';
import { pathsOf, READ_TOOL, scriptOf, toolName } from './tools.js';

/** `failed` is for a skill that the agent asked for and did not get. */
export type Use = 'used' | 'failed' | 'unused' | 'unknown';

const SKILL_TOOL = /^(activate_)?skill$/i;
const PRINTS_FILE = /^(cat|nl|less|more|bat|head|tail|sed|awk)$/;
const MAX_NAME_LENGTH = 300;
const SKILL_PATH = /\/([^/]+)\/SKILL\.md$|\/skills?\/([^/]+)\/\*(?:\.md)?$/;
/** Stands for the folder that a command starts in, which codex does not show. */
const UNKNOWN_FOLDER = '?';

interface Conventions {
  /** How the names of a server's tools start. */
  serverPrefix?: (server: string) => string;
  /** The skills that the program loads by itself for this prompt, with no call in its output. */
  skillsInPrompt?: RegExp;
  /** A tool that starts a subagent whose own calls are not in the output. */
  hidesCalls?: string;
  /** What the reader calls a tool that the output does not name. */
  unnamedTool?: string;
}

/** By stream. */
const CONVENTIONS: Partial<Record<string, Conventions>> = {
  claude: { skillsInPrompt: /^\s*\/([\w:-]+)/g },
  codex: { skillsInPrompt: /\$([\w:-]+)/g, hidesCalls: 'collab_tool_call' },
  opencode: { serverPrefix: (server) => `${server}_`, hidesCalls: 'task' },
  gemini: { serverPrefix: (server) => `mcp_${server}_`, hidesCalls: 'invoke_agent' },
  acp: { hidesCalls: 'invoke_agent', unnamedTool: 'other' },
};

const serverPrefix = (stream: string, server: string) =>
  CONVENTIONS[stream]?.serverPrefix?.(server) ?? `mcp__${server}__`;

/** The server that a tool belongs to. If the names of two servers fit, it is the longer. */
export function serverOfTool(tool: string, stream: string, servers: readonly string[]) {
  return servers
    .filter((server) => tool.startsWith(serverPrefix(stream, server)))
    .sort((a, b) => b.length - a.length)[0];
}

/** Whether a name fits a pattern in which `*` stands for any text. Case is ignored. */
function fits(pattern: string, name: string): boolean {
  const parts = pattern
    .slice(0, MAX_NAME_LENGTH)
    .split(/\*+/)
    .map((part) => part.replace(/[^\w]/g, '\\$&'));
  return new RegExp(`^${parts.join('.*')}$`, 'i').test(name);
}

/** A plugin's skill is called as `plugin:skill`. */
const withoutPlugin = (skill: string) => skill.replace(/^(\/|.*:)/, '');

interface SkillLoad {
  /** The skill's name or folder. It may be a shell pattern, or hold a variable. */
  skill: string;
  isFailure: boolean;
}

export class RunUses {
  private readonly calls: ToolCall[];
  private readonly results = new Map<string, string>();
  private readonly skillLoads: SkillLoad[];
  /** Why the run may have made calls that its output does not show, or null. */
  readonly whyIncomplete: string | null;

  constructor(
    transcript: readonly Turn[],
    private readonly stream: string,
  ) {
    for (const turn of transcript) {
      if (turn.role === 'tool') this.results.set(turn.callId, turn.text);
    }
    this.calls = callsIn(transcript).filter(
      ({ id, failed }) => !failed || !this.results.get(id)?.includes('No such tool available'),
    );
    this.skillLoads = locateCalls(this.calls, {
      workspace: `/${UNKNOWN_FOLDER}`,
      home: null,
    }).flatMap((located) => this.skillLoadsIn(located));
    this.whyIncomplete = transcript.some(({ isUnread }) => isUnread)
      ? 'a line of its output is broken or too large'
      : this.calls.some(({ name, failed }) => !failed && name === CONVENTIONS[stream]?.hidesCalls)
        ? `${stream} does not show what its subagents call`
        : this.calls.some(({ name }) => name === CONVENTIONS[stream]?.unnamedTool)
          ? 'its output does not name one of the tools that it called'
          : null;
  }

  /** An agent loads a skill with a tool made for that, or by reading the skill's SKILL.md. */
  private skillLoadsIn({ call, commands }: LocatedCall): SkillLoad[] {
    if (SKILL_TOOL.test(call.name)) {
      const { skill, name, command } = fields(call.input);
      const asked = withoutPlugin(text(skill ?? name ?? command) ?? '');
      return [{ skill: asked, isFailure: call.failed === true }];
    }
    const programs = commands.filter(({ command }) => !command.runsScript && command.program);
    const reads = [
      ...(READ_TOOL.test(call.name) ? pathsOf(call) : []).map((path) => ({ path, cwd: null })),
      ...commands
        .filter(({ command }) => PRINTS_FILE.test(command.words[0] ?? ''))
        .flatMap(({ command, cwd }) =>
          [...operandsOf(command), ...command.reads].map((path) => ({ path, cwd })),
        ),
    ];
    return reads.flatMap(({ path, cwd }) => {
      const whole = absolutePath(path, cwd ?? UNKNOWN_FOLDER, null) ?? path;
      const [, folder, globbedFolder] = SKILL_PATH.exec(whole.replaceAll('/./', '/')) ?? [];
      const skill = folder ?? globbedFolder;
      // A script's exit status says nothing about one of its several commands.
      const isFailure =
        (call.failed === true && (programs.length < 2 || call.denied === true)) ||
        (this.results.get(call.id) ?? '').replaceAll("'", '').includes(`${path}: No such file`);
      return skill === undefined ? [] : { skill, isFailure };
    });
  }

  private useIf(isUsed: boolean): Use {
    return isUsed ? 'used' : this.whyIncomplete === null ? 'unused' : 'unknown';
  }

  /** `names` are those of one skill: the name in its SKILL.md, and its folder's. */
  skill(...names: string[]): Use {
    const loads = this.skillLoads.filter(({ skill }) =>
      names.map(withoutPlugin).some((name) => fits(skill, name) || fits(name, skill)),
    );
    const use = this.useIf(loads.some(({ isFailure }) => !isFailure));
    if (use !== 'unused') return use;
    // A SKILL.md was read from a folder that the output does not name.
    if (this.skillLoads.some(({ skill, isFailure }) => /[$?]/.test(skill) && !isFailure)) {
      return 'unknown';
    }
    return loads.length > 0 ? 'failed' : 'unused';
  }

  /** Whether this prompt makes the program load the skill, if it has the skill. */
  isLoadedBy(prompt: string, ...names: string[]): boolean {
    const pattern = CONVENTIONS[this.stream]?.skillsInPrompt;
    return [...(pattern ? prompt.matchAll(pattern) : [])].some(([, skill = '']) =>
      names.map(withoutPlugin).includes(withoutPlugin(skill)),
    );
  }

  /** `others` are the run's other servers, whose names may start with this one's. */
  server(name: string, others: readonly string[] = []): Use {
    return this.useIf(
      this.calls.some(
        (call) =>
          serverOfTool(toolName(call), this.stream, [name, ...others]) === name ||
          // The tools that read a server's resources take its name as an argument.
          (/mcp_?resource/i.test(call.name) && fields(call.input).server === name),
      ),
    );
  }

  /**
   * A tool's name holds for every agent: `Bash` is any shell tool, and an MCP tool may be written
   * as `mcp__server__tool` or by its own name.
   */
  tool(name: string): Use {
    const [, server, tool = '*'] = /^mcp__(.+?)(?:__(.+))?$/.exec(name) ?? [];
    const patterns = [name, `${serverPrefix(this.stream, server ?? '*')}${server ? tool : name}`];
    const isShell = scriptOf({ id: '', name, input: {} }) !== null;
    return this.useIf(
      this.calls.some(
        (call) =>
          (isShell && scriptOf(call) !== null) ||
          patterns.some((pattern) => fits(pattern, call.name) || fits(pattern, toolName(call))),
      ),
    );
  }
}
