import { cloneDeepWith } from 'es-toolkit';

/** A copy of such an object would lack the private fields, and its methods would throw. */
function hasPrivateFields(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (prototype === null || prototype === Object.prototype || Array.isArray(value)) return false;
  return /\.#\w/.test(String(prototype.constructor)) || hasPrivateFields(prototype);
}

/** A deep copy to hand to a subscriber, since a fold may go on changing its state in place. */
export function snapshot<Value>(value: Value): Value {
  return cloneDeepWith(value, (part) => (hasPrivateFields(part) ? (part as unknown) : undefined));
}
