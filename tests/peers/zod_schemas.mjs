// Prints the schemas that zod writes, and what zod itself says to some values, in the form of the
// JSON Schema Test Suite.
//
// usage: node zod_schemas.mjs PEERS_DIRECTORY
import { createRequire } from 'node:module'
import { join } from 'node:path'

const { z } = createRequire(join(process.argv[2], 'package.json'))('zod')

const tree = z.object({
  name: z.string().min(1),
  get children() {
    return z.array(tree).optional()
  },
})
const point = z.strictObject({ x: z.number(), y: z.number() }).meta({ id: 'Point' })
const types = {
  ...Object.fromEntries(['email', 'uuid', 'emoji', 'base64', 'base64url', 'ipv4', 'cidrv4', 'hostname', 'ulid', 'e164', 'int', 'uint32', 'json'].map((name) => [name, z[name]()])),
  ...Object.fromEntries(['date', 'time', 'datetime', 'duration'].map((name) => [name, z.iso[name]()])),
  slug: z.string().regex(/^[\w-.]+$/),
  affixes: z.string().startsWith('a-').endsWith('.c').includes('b'),
  price: z.number().gt(0).lte(100).multipleOf(0.01),
  choice: z.enum(['a', 'b']).nullable(),
  literals: z.literal([1, true, null]),
  nothing: z.never(),
  empty: z.tuple([]),
  pair: z.tuple([z.string(), z.int()]),
  rest: z.tuple([z.string()], z.boolean()),
  record: z.record(z.string().max(1), z.number()),
  tagged: z.discriminatedUnion('kind', [z.object({ kind: z.literal('a'), x: z.int() }), z.object({ kind: z.literal('b') })]),
  both: z.intersection(z.looseObject({ x: z.number() }), z.looseObject({ y: z.number() })),
  line: z.object({ from: point, to: point.describe('Its end.').nullish(), dry_run: z.boolean().default(false) }),
  tree,
}
const values = [
  ...[null, true, 0, 1, -1, 19.99, 0.005, 2 ** 32, 2 ** 53, '', 'a', 'a-b.c', 'a b', 'QUJD', 'QUI=', '😀', 'ada@example.com', 'a..b@example.com'],
  ...['192.0.2.1', '192.0.2.256', '192.0.2.0/24', '+14155550100', '123e4567-e89b-42d3-a456-426614174000', '01ARZ3NDEKTSV4RRFFQ69G5FAV'],
  ...['2024-02-29', '2023-02-29', '12:30', '2024-02-29T12:30:00Z', 'P1DT2H', 'PT', [], ['a', 1], ['a', 1.5], ['a', true, false], {}],
  ...[{ x: 1, y: 2 }, { xy: 1 }, { kind: 'a', x: 1 }, { kind: 'a' }, { kind: 'b' }, { from: { x: 1, y: 2 }, to: null }, { from: { x: 1, y: 2, z: 3 } }],
  ...[{ from: { x: 1, y: 2 }, dry_run: 'true' }, { name: 'a', children: [{ name: 'b' }] }, { name: 'a', children: [{ name: '' }] }],
]

const groups = ['draft-7', 'draft-2020-12'].flatMap((target) =>
  Object.entries(types).map(([name, type]) => ({
    description: `${name} in ${target}`,
    schema: z.toJSONSchema(type, { target, io: 'input' }),
    tests: values.map((data) => ({ data, valid: type.safeParse(data).success })),
  })),
)
console.log(JSON.stringify(groups))
