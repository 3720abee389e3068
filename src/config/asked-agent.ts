/** An agent that is asked questions, such as a judge. It has nothing of any arm. */
import { declaredArm, loadArm, resolveConnections, type Arm, type DeclaredArm } from './arms.js';
import { LocalFiles } from './local-files.js';
import type { At, SweepFile } from './read.js';
import type { ArmConfig } from './schema.js';
import type { Task } from './tasks.js';

export type AskedAgentKeys = Pick<ArmConfig, 'agent' | 'args' | 'env' | 'auth' | 'wrap' | 'inputs'>;

const NAME = 'judge';

/**
 * The sweep file as if this agent were its only arm, so that one set of rules fills in and checks
 * both. Problems with that arm are reported at `at`.
 */
function withOnlyArm(file: SweepFile, at: At, keys: AskedAgentKeys): SweepFile {
  const { config } = file;
  const { agent, args, env, auth, wrap, inputs } = keys;
  const kind = agent?.kind ?? config.agent?.kind;
  if (kind === undefined) {
    throw file.problem(
      [...at, 'agent'],
      'is missing, and there is no agent at the top of the file to use',
      'Name the agent that judges, such as agent: claude.',
    );
  }
  const isOtherKind = kind !== (config.agent?.kind ?? kind);
  return {
    ...file,
    config: {
      ...config,
      // The sweep's model and stream describe another program than this one.
      agent: agent?.argv && kind === 'command' ? { kind } : config.agent,
      // The sweep's arguments may give instructions or tools. Its variables and its login say how
      // to reach the provider.
      args: undefined,
      env: isOtherKind ? undefined : config.env,
      auth: kind === 'command' ? undefined : config.auth,
      arms: new Map([[NAME, { agent, args, env, auth, wrap, inputs, home: 'throwaway' }]]),
    },
    problem: (path, what, hint) =>
      file.problem(
        path[0] === 'arms' ? [...at, ...path.slice(2)] : path,
        what.replace(`in arm ${NAME}`, `as a ${NAME}`),
        hint,
      ),
  };
}

function declaredAskedAgent(file: SweepFile, at: At, keys: AskedAgentKeys): DeclaredArm {
  return declaredArm(withOnlyArm(file, at, keys), NAME);
}

export async function loadAskedAgent(
  local: LocalFiles,
  at: At,
  keys: AskedAgentKeys,
): Promise<Arm> {
  const arm = await loadArm(local.withSweepFile(withOnlyArm(local.file, at, keys)), NAME);
  return { ...arm, takesOnlyLogin: true };
}

/** The judges among these tasks' graders. A variable that is not set here is read as empty. */
export function judgesOf(file: SweepFile, tasks: Iterable<Pick<Task, 'graders' | 'at'>>) {
  const lenient = new LocalFiles({ ...file, runsOnFleet: true });
  return [...tasks].flatMap((task) =>
    task.graders.flatMap((grader, index) => {
      if (grader.kind !== 'judge') return [];
      const at = [...task.at('graders'), index];
      const declared = declaredAskedAgent(file, at, grader);
      return { at, declared, ...resolveConnections(lenient, declared) };
    }),
  );
}
