import { LF, sha256 } from '../events/line.js';
import { LineChecker } from './line-checker.js';

const SEAL_LINE =
  /^\{"seq":\d+,"ts":"[^"]*","type":"ledger\.sealed","run":null,"data":\{"bytes":(\d+),"head":"\w+","sha256":"(\w+)"\},/;

/** Whether `following` starts with an intact seal that matches `lines`. */
export function isSealed(lines: Buffer, following: Buffer): boolean {
  const end = following.indexOf(LF);
  const [, bytes, digest] = SEAL_LINE.exec(following.toString('latin1', 0, end)) ?? [];
  if (Number(bytes) !== lines.length) return false;
  return typeof new LineChecker(following).check(0, end) !== 'string' && sha256(lines) === digest;
}
