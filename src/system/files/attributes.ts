import { closeSync, constants, openSync } from 'node:fs';
import { systemCode } from '../../../ledgers/errors.js';
import { requireWritingPlatform } from '../../../ledgers/writing/platform.js';

/** The names of a folder's extended attributes, for which Node has no function. */
export async function attributesOf(folder: string | Buffer): Promise<string[]> {
  const { listAttrsSync } = await requireWritingPlatform();
  const fd = openSync(folder, constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW);
  try {
    return listAttrsSync(fd);
  } catch (error) {
    if (systemCode(error) === 'ENOTSUP') return [];
    throw error;
  } finally {
    closeSync(fd);
  }
}
