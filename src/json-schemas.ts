/**
 * JSON Schemas for editors and other languages, generated from the zod schemas that validate input.
 */
import * as z from 'zod/mini';
import { eventSchemas } from '../ledgers/events/events.js';
import { sha256 } from '../ledgers/events/fields.js';
import { IDENTIFIER } from '../ledgers/events/line.js';
import { SHORT_FORMS } from './config/fields.js';
import { loopSchema } from './config/loop-schema.js';
import { sweepSchema } from './config/schema.js';

type Json = Record<string, unknown>;

const TARGET = { target: 'draft-7', unrepresentable: 'any' } as const;

function replaceSchema(schema: Json, replacement: Json): void {
  for (const key of Object.keys(schema)) Reflect.deleteProperty(schema, key);
  Object.assign(schema, replacement);
}

/**
 * The JSON Schema of a field as a user may write it, which is looser than its parsed type: `10m`,
 * `yes` and an unquoted `1.10` are all accepted.
 */
function writtenFormSchema(field: z.core.$ZodType): Json {
  const { $schema, ...schema } = z.toJSONSchema(field, {
    ...TARGET,
    override({ zodSchema, jsonSchema }) {
      const [{ def }, original] = [zodSchema._zod, { ...jsonSchema }];
      const shortForm = SHORT_FORMS.get(zodSchema);
      if (shortForm) replaceSchema(jsonSchema, { anyOf: [original, writtenFormSchema(shortForm)] });
      else if (def.type === 'map') {
        replaceSchema(jsonSchema, {
          type: 'object',
          additionalProperties: writtenFormSchema(def.valueType),
        });
      } else if (def.type === 'optional') {
        replaceSchema(jsonSchema, { anyOf: [original, { type: 'null' }] });
      } else if (def.type === 'string') {
        replaceSchema(jsonSchema, { type: ['string', 'number', 'boolean'] });
      } else if (def.type === 'number') {
        replaceSchema(jsonSchema, { anyOf: [original, { type: 'string', pattern: '^[-\\d.]' }] });
      } else if (def.type === 'boolean') replaceSchema(jsonSchema, { type: ['boolean', 'string'] });
    },
  });
  return schema;
}

const $schema = 'http://json-schema.org/draft-07/schema#';

function fileSchema(title: string, field: z.ZodMiniType): Json {
  return { $schema, title, ...writtenFormSchema(field), patternProperties: { '^(x-|\\$)': true } };
}

/**
 * The schema of one ledger line. Unknown event types and fields are allowed, as they are in a
 * ledger.
 */
function entrySchema(): Json {
  const toJsonSchema = (field: z.ZodMiniType) => ({
    ...z.toJSONSchema(field, { ...TARGET, io: 'input' }),
    $schema: undefined,
  });
  const identifier = z.string().check(z.regex(IDENTIFIER));
  const envelope = z.object({
    ...{
      seq: z.int().check(z.gte(0)),
      ts: z.string(),
      type: identifier,
      run: z.nullable(identifier),
    },
    ...{ data: z.object({}), prev: sha256, hash: sha256 },
  });
  return {
    ...toJsonSchema(envelope),
    $schema,
    title: 'A line of a sweep-ledger ledger, format 1',
    allOf: Object.entries(eventSchemas).map(([type, data]) => ({
      if: { properties: { type: { const: type } } },
      then: { properties: { data: toJsonSchema(data) } },
    })),
  };
}

export const JSON_SCHEMAS = {
  sweep: fileSchema('A sweep-ledger sweep file', sweepSchema),
  loop: fileSchema("A sweep-ledger loop's file", loopSchema),
  entry: entrySchema(),
};
