// Numbers and tables as people read them.

const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

/** `1,234,567`. */
export function formatCount(count: number): string {
  return Math.round(count).toLocaleString('en-US');
}

/** `1.14 MiB`. */
export function formatBytes(bytes: number): string {
  const power = Math.floor(Math.log2(Math.max(1, bytes)) / 10);
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 2)} ${BYTE_UNITS[power]}`;
}

/** `0.391%`, or `1e-9` for a share whose percentage would need an exponent. */
export function formatPercent(share: number): string {
  if (share > 0 && share < 1e-8) return `${Number(share.toPrecision(3))}`;
  // So that a share such as 99.99% does not read as 100%.
  const digits = share > 0.999 && share < 1 ? 6 : 3;
  return `${Number((100 * share).toPrecision(digits))}%`;
}

/** Rows in aligned columns. Those listed in `rightAligned` hold numbers. */
export function formatTable(rows: string[][], rightAligned: number[] = []): string {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const pad = (cell: string, column: number): string =>
    rightAligned.includes(column) ? cell.padStart(widths[column]) : cell.padEnd(widths[column]);
  return rows.map((row) => `${row.map(pad).join('  ').trimEnd()}\n`).join('');
}

/** A value as an indented JSON document. */
export function formatJSON(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
