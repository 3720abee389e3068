/** The logins that a cloud's own tools keep in the user's home, apart from any agent's settings. */
import { join } from 'node:path';
import type { Environment } from '../system/processes/child.js';
import { homePath, linkOrCopy } from './driver.js';

const CLOUDS = [
  { names: /bedrock|mantle|aws/i, folder: '.aws' },
  { names: /vertex|google_cloud/i, folder: '.config/gcloud' },
  { names: /foundry|azure/i, folder: '.azure' },
];

/** Links the login folder of each cloud that one of `providers` names into a throwaway home. */
export function linkCloudLogins(
  providers: readonly string[],
  home: string,
  env: Environment,
): void {
  for (const { names, folder } of CLOUDS) {
    if (providers.some((provider) => names.test(provider))) {
      linkOrCopy('link', homePath(env, folder), join(home, folder));
    }
  }
}
