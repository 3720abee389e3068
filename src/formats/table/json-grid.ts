/** JSON Lines or a JSON array of objects. Nested fields become columns such as `usage.cost`. */
import { isObject } from '../../../ledgers/events/events.js';
import { fields, list } from '../../../projections/agents/fields.js';
import { getOrSet } from '../../../projections/base/collections.js';
import { formatList } from '../../../projections/base/format.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import { jsonValues, type JsonNode } from '../../system/input/json.js';
import type { Grid } from './grid.js';
import { fieldForName } from './names.js';

const MAX_FLATTEN_DEPTH = 3;

type JsonRow = Pick<JsonNode, 'line' | 'value'>;

function hasField(row: unknown, wanted: readonly string[]): boolean {
  return isObject(row) && Object.keys(row).some((key) => wanted.includes(fieldForName(key) ?? ''));
}

/**
 * Reads the layouts of pandas's `to_json` other than a list of records. Returns undefined for
 * anything else.
 */
function pandasRows(root: JsonNode): JsonRow[] | undefined {
  const members = root.children();
  const member = (name: string) => members.find(({ key }) => key === name);
  const [columns, data] = [member('columns')?.value, member('data')];
  if (Array.isArray(columns) && Array.isArray(data?.value)) {
    return data.children().map(({ line, value }) => ({
      line,
      value: Array.isArray(value)
        ? Object.fromEntries(columns.map((name, at) => [String(name), value[at] as unknown]))
        : value,
    }));
  }
  if (members.length === 0 || !members.every(({ value }) => isObject(value))) return undefined;
  const byTask = members.find(({ key = '' }) => fieldForName(key) === 'task');
  if (byTask) {
    return byTask.children().map(({ line, key: index = '' }) => ({
      line,
      value: Object.fromEntries(members.map(({ key = '', value }) => [key, fields(value)[index]])),
    }));
  }
  return members.map(({ line, key, value }) => ({
    line,
    value: hasField(value, ['task']) ? value : { task: key, ...fields(value) },
  }));
}

function rowsOf(file: InputFile): JsonRow[] {
  const values = jsonValues(file);
  const [root] = values;
  if (!root || values.length > 1) return values;
  if (Array.isArray(root.value)) return root.children();
  const frame = pandasRows(root);
  if (frame) return frame;

  // An object is one row, unless it wraps the rows, as in {"results": [...]}.
  if (hasField(root.value, ['task']) && hasField(root.value, ['pass'])) return values;
  const lists = root.children().filter(({ value }) => isObject(list(value)[0]));
  const listsWithTasks = lists.filter(({ value }) => hasField(list(value)[0], ['task']));
  const candidates = listsWithTasks.length > 0 ? listsWithTasks : lists;
  const [only, second] = candidates;
  if (!only || !second) return only?.children() ?? values;
  throw problemAt(
    file,
    second.line,
    `${formatList(candidates.map(({ key = '' }) => `"${key}"`))} could each be the rows`,
    `Pick one, as in: jq '.${only.key ?? ''}' | replay import - --arm NAME`,
  );
}

export function jsonGrid(file: InputFile): Grid {
  const indexes = new Map<string, number>();
  const rows = rowsOf(file).map(({ line, value }) => {
    if (!isObject(value)) {
      throw problemAt(file, line, 'a row must be an object, such as {"task": "t1", "pass": true}');
    }
    const cells: unknown[] = [];
    const flatten = (object: Record<string, unknown>, prefix: string, depth: number): void => {
      for (const [key, cell] of Object.entries(object)) {
        if (isObject(cell) && depth < MAX_FLATTEN_DEPTH) {
          flatten(cell, `${prefix}${key}.`, depth + 1);
        } else cells[getOrSet(indexes, prefix + key, () => indexes.size)] = cell;
      }
    };
    flatten(value, '', 1);
    return { line, cells };
  });
  const columns = [...indexes].map(([name, index]) => ({ name, index }));
  return { file, columns, rows, semicolons: false };
}
