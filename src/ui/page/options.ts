/** The report's options on the page: the command's flags, unless the address overrides them. */
import { isEqual } from 'es-toolkit';
import type { ReportOptions } from '../../../projections/report/report.js';
import type { Address } from './common/address.js';

export function optionsAt(address: Address, flags: ReportOptions): ReportOptions {
  const {
    baseline = flags.baseline,
    scoring = flags.scoring,
    unscored = flags.unscored,
    where = flags.where,
  } = address;
  return { ...flags, baseline: baseline || undefined, scoring, unscored, where };
}

/** The change of address that leads from the options `from` to the options `to`. */
export function changeOfOptions(from: ReportOptions, to: ReportOptions): Address {
  const { scoring, unscored } = to;
  return {
    ...(to.baseline !== from.baseline && { baseline: to.baseline ?? '' }),
    ...(scoring !== from.scoring && { scoring }),
    ...(unscored !== from.unscored && { unscored }),
    ...(!isEqual(to.where, from.where) && { where: to.where }),
  };
}
