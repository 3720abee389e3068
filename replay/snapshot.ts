import { cloneDeepWith } from 'es-toolkit';

const COLLECTIONS = [Array, Map, Set];

/** A copy of such an object would lack the private fields, and its methods would throw. */
function hasPrivateFields(prototype: object | null): boolean {
  if (prototype === null || prototype === Object.prototype) return false;
  return (
    String(prototype.constructor).includes('this.#') ||
    hasPrivateFields(Object.getPrototypeOf(prototype) as object | null)
  );
}

/** Copies what `cloneDeepWith` would share or flatten. Undefined leaves the value to it. */
function copySpecial(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return undefined;
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (COLLECTIONS.some((kind) => kind.prototype === prototype)) return undefined;
  if (hasPrivateFields(prototype)) return value;
  if (Buffer.isBuffer(value)) return Buffer.from(value);
  if (!COLLECTIONS.some((kind) => value instanceof kind)) return undefined;
  const items = value instanceof Map ? new Map(value) : value instanceof Set ? new Set(value) : [];
  const [copy, fields] = snapshot([items, { ...value }]);
  return Object.setPrototypeOf(Object.assign(copy, fields), prototype);
}

/** A deep copy to hand to a subscriber, since a fold may go on changing its state in place. */
export function snapshot<Value>(value: Value): Value {
  return cloneDeepWith(value, copySpecial);
}
