/** Builds NATS connection options from flags and from the variables that NATS's own tools read. */
import { readFileSync } from 'node:fs';
import {
  credsAuthenticator,
  nkeyAuthenticator,
  type NodeConnectionOptions,
} from '@nats-io/transport-node';
import { badInput, fileError } from '../../ledgers/errors.js';
import type { NatsFlags } from './options.js';

const NATS_VARIABLES = /^NATS_(URL|USER|PASSWORD|TOKEN|CREDS|NKEY|CA|CERT|KEY)$/;

function parseAddress(text: string) {
  try {
    const url = new URL(text.includes('://') ? text : `nats://${text}`);
    const [user, pass] = [decodeURIComponent(url.username), decodeURIComponent(url.password)];
    if (/^(nats|tls):$/.test(url.protocol) && url.host) {
      return { server: url.host, isTls: url.protocol === 'tls:', user, pass };
    }
  } catch {
    // Reported below, without quoting the address, which may contain a password.
  }
  throw badInput(
    '--nats is no NATS address',
    'Write nats://HOST:PORT or tls://HOST:PORT, with commas between those of a cluster.',
  );
}

function readOptionalFile(what: string, path: string | undefined): Buffer | undefined {
  try {
    return path ? readFileSync(path) : undefined;
  } catch (error) {
    throw fileError(error, `read the NATS ${what} ${path ?? ''}`);
  }
}

/** A worker calls this once it has connected, so that no agent inherits its login. */
export function removeLoginFromEnvironment(): void {
  for (const name of Object.keys(process.env)) {
    if (NATS_VARIABLES.test(name)) Reflect.deleteProperty(process.env, name);
  }
}

/** Returns the connection options, and the `secrets` to redact. */
export function readLogin(flags: NatsFlags & { nats: string }) {
  const { env } = process;
  const addresses = flags.nats.split(',').map((text) => parseAddress(text.trim()));
  const addressWithLogin = addresses.find(({ user }) => user !== '');
  const login = addressWithLogin
    ? addressWithLogin.pass
      ? { user: addressWithLogin.user, pass: addressWithLogin.pass }
      : { token: addressWithLogin.user }
    : { user: env.NATS_USER, pass: env.NATS_PASSWORD, token: env.NATS_TOKEN };

  const creds = readOptionalFile('credentials', flags.natsCreds ?? env.NATS_CREDS);
  const seed = readOptionalFile('seed', flags.natsNkey ?? env.NATS_NKEY)?.toString();
  const tls = {
    ca: readOptionalFile('authority', flags.natsCa ?? env.NATS_CA)?.toString(),
    cert: readOptionalFile('certificate', flags.natsCert ?? env.NATS_CERT)?.toString(),
    key: readOptionalFile('key', flags.natsKey ?? env.NATS_KEY)?.toString(),
  };
  if (Boolean(tls.cert) !== Boolean(tls.key)) {
    throw badInput('--nats-cert and --nats-key go together', 'Give both.');
  }
  const nkey = seed && (/^S[A-Z2-7]{57}$/m.exec(seed.replaceAll('\r', ''))?.[0] ?? seed);
  const options: NodeConnectionOptions = {
    servers: addresses.map(({ server }) => server),
    ...Object.fromEntries(Object.entries(login).filter(([, value]) => value)),
    ...(creds && { authenticator: credsAuthenticator(creds) }),
    ...(nkey && { authenticator: nkeyAuthenticator(Buffer.from(nkey)) }),
    ...((tls.ca ?? tls.cert ?? addresses.some(({ isTls }) => isTls)) && { tls }),
  };
  return { options, secrets: { NATS_PASSWORD: login.pass, NATS_TOKEN: login.token } };
}
