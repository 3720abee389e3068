/** `replay audit`. */
import { auditLedger } from '../../runner/audit.js';
import { auditDocument } from '../../ui/views/audit.js';
import { printResult, stderrLog, type ResultFormat } from '../terminal/output.js';

export async function auditCommand(
  ledger: string,
  { format }: { format?: ResultFormat },
): Promise<void> {
  const { audit, damage } = await auditLedger(ledger, stderrLog);
  await printResult(audit, auditDocument, format);
  if (damage) throw damage;
}
