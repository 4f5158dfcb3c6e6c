// Finds the rows of a Parquet file that hold a value, and reads only the row groups whose filter admits it.
//   node examples/parquet-pruning/main.mjs [column value [file]]
import { fileURLToPath } from 'node:url';
import { asyncBufferFromFile, parquetMetadataAsync, parquetSchema } from 'hyparquet';
import { findRows } from './prune.mjs';

const ORDERS = fileURLToPath(new URL('orders.parquet', import.meta.url));

/** Dates, decimals and the like are stored as other values than they read as, and need converting first. */
const PARSERS = { BYTE_ARRAY: String, INT32: Number, INT64: BigInt, DOUBLE: Number };
const PLAIN_TYPES = [undefined, 'UTF8', 'STRING', 'INT_8', 'INT_16', 'INT_32', 'INT_64'];

/** The value that `text` stands for in a column. */
function parseValue(metadata, column, text) {
  const columns = parquetSchema(metadata).children.map(({ element }) => element);
  const element = columns.find(({ name }) => name === column);
  if (!element)
    throw new Error(`No column ${column}. The file has: ${columns.map(({ name }) => name).join(', ')}`);
  const parse = PARSERS[element.type];
  if (!parse || !PLAIN_TYPES.includes(element.converted_type ?? element.logical_type?.type)) {
    throw new Error(`${column} is not a column of text, signed integers or doubles`);
  }
  return parse(text);
}

async function main([column, text, path = ORDERS]) {
  if (text === undefined) throw new Error('Usage: main.mjs [column value [file]]');
  const file = await asyncBufferFromFile(path);
  const metadata = await parquetMetadataAsync(file);
  const { rows, groupsRead } = await findRows(file, column, parseValue(metadata, column, text), metadata);
  for (const [index, read] of groupsRead.entries())
    console.log(`row group ${index}: ${read ? 'read' : 'skipped'}`);
  for (const row of rows) console.log(row);
  const read = groupsRead.filter(Boolean).length;
  console.log(
    `${column} = ${text}: ${rows.length} found, reading ${read} of ${groupsRead.length} row groups`,
  );
}

try {
  await main(process.argv.length > 2 ? process.argv.slice(2) : ['order_id', '1043135']);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
