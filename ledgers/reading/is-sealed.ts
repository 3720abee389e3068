import { LF, sha256 } from '../events/line.js';
import { LineChecker } from './line-checker.js';

const SEAL_LINE =
  /^\{"seq":\d+,"ts":"[^"]*","type":"ledger\.sealed","run":null,"data":\{"bytes":(\d+),"head":"\w+","sha256":"(\w+)"\},/;

/**
 * Whether `following` starts with an intact seal that matches `lines`.
 *
 * A seal after entry `until` does not count. The head that such a read gives does not commit to
 * that seal, so someone could have changed a line and the seal together.
 */
export function isSealed(lines: Buffer, following: Buffer, until = Infinity): boolean {
  const end = following.indexOf(LF);
  const [, bytes, digest] = SEAL_LINE.exec(following.toString('latin1', 0, end)) ?? [];
  if (Number(bytes) !== lines.length) return false;
  const seal = new LineChecker(following).check(0, end);
  return typeof seal !== 'string' && seal.seq <= until && sha256(lines) === digest;
}
