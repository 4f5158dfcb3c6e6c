import { parquetMetadataAsync, parquetReadObjects } from 'hyparquet';
import { ParquetFilter } from 'might-contain/formats';

/** A filter holds a column's physical values, so the physical type gives the `keyType`. */
const KEY_TYPES = { INT32: 'int32', INT64: 'int64', DOUBLE: 'double' };

/** Room for any header that today's writers make. */
const HEADER_BYTES = 64;

/** The filter of one column chunk, or undefined if its writer made none. */
async function readFilter(file, { type, bloom_filter_offset: offset, bloom_filter_length: statedLength }) {
  if (offset === undefined) return undefined;
  const start = Number(offset);
  const read = async (length) =>
    new Uint8Array(await file.slice(start, Math.min(start + length, file.byteLength)));
  const length = statedLength ?? ParquetFilter.storedLength(await read(HEADER_BYTES));
  return ParquetFilter.fromBytes(await read(length), { keyType: KEY_TYPES[type] });
}

/**
 * The rows whose `column` equals `value`, and for each row group whether it had to be read.
 * `file` is a hyparquet buffer, and `value` has the type in which hyparquet gives that column.
 */
export async function findRows(file, column, value, metadata) {
  metadata ??= await parquetMetadataAsync(file);
  // 0 and -0 are equal values, but a filter of doubles holds them as different keys.
  const keys = value === 0 ? [0, -0] : [value];
  const rows = [];
  const groupsRead = [];
  let rowEnd = 0;
  for (const group of metadata.row_groups) {
    const rowStart = rowEnd;
    rowEnd += Number(group.num_rows);
    const chunk = group.columns.find(({ meta_data }) => meta_data.path_in_schema.join('.') === column);
    const filter = await readFilter(file, chunk.meta_data);
    const mightHold = !filter || filter.mightContainMany(keys).includes(1);
    groupsRead.push(mightHold);
    if (!mightHold) continue;
    for (const row of await parquetReadObjects({ file, metadata, rowStart, rowEnd })) {
      if (row[column] === value) rows.push(row);
    }
  }
  return { rows, groupsRead };
}
