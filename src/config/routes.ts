/**
 * Names the route of each arm. Arms share a route when the same agent, model and endpoint serve
 * them.
 */
import { basename } from 'node:path';
import { isSecretName } from '../../ledgers/events/redact.js';
import { getOrSet } from '../../projections/base/collections.js';
import { declaredArm, type DeclaredArm } from './arms.js';
import { digestOf } from './local-files.js';
import type { SweepFile } from './read.js';

const ENDPOINT_VARIABLE =
  /URL|ENDPOINT|HOST|PORT$|HOME$|CONFIG|PROVIDER|MODEL|REGION|BEDROCK|VERTEX/i;

function baseRouteName({ agent: { kind, model, argv = [] } }: DeclaredArm): string {
  const program = argv.find((word) => word.startsWith('./')) ?? argv[0];
  const name = program && basename(program);
  const parts = kind === 'acp' ? [name, model] : [model ?? (kind === 'command' && name)];
  return [kind, ...parts].filter(Boolean).join('/');
}

function endpointDigest({ agent, env, connection, auth }: DeclaredArm): string {
  const endpointVariables = [...env].filter(
    ([name]) => ENDPOINT_VARIABLE.test(name) || isSecretName(name) || connection.includes(name),
  );
  return digestOf([agent.argv, new Map(endpointVariables), auth === 'login']);
}

export function routesOf(file: SweepFile): Map<string, string> {
  const byName = new Map<string, Map<string, string>>();
  const routes = new Map<string, string>();
  for (const arm of [...file.config.arms.keys()].map((name) => declaredArm(file, name))) {
    const name = baseRouteName(arm);
    const routesByEndpoint = getOrSet(byName, name, () => new Map<string, string>());
    const create = () => (routesByEndpoint.size === 0 ? name : `${name}@${arm.name}`);
    routes.set(arm.name, arm.route ?? getOrSet(routesByEndpoint, endpointDigest(arm), create));
  }
  return routes;
}
