// The only module that calls the CSV library.
import { CsvError, parse } from 'csv-parse/sync';
import { asLatin1, type Lines } from './lines.js';
import { isMarkAt, MARK_BYTES, trimBytes } from './white-space.js';

/**
 * The separator for a table with one column. It splits nothing: text has no zero byte, and even `--bytes` input is not
 * expected to hold this whole string.
 */
export const NO_SEPARATOR = '\0no separator\0';

/** A row is held as an array of strings, so this bounds the memory that one can take. */
export const MAX_CELLS = 1000000;

/** A row of a table, which takes several lines if a quoted cell does. */
export interface Row {
  readonly cells: string[];
  /** The number of cells up to the last that is not blank. */
  readonly width: number;
  readonly start: number;
  /** The offset just after the row's line end. */
  readonly end: number;
}

/** The rows that could be read. */
export interface Rows {
  /** The rows, without the blank ones. */
  readonly rows: Row[];
  /** Where the reading stopped. */
  readonly end: number;
  /** Why the reading stopped before the end of the block: a quote is still open, or a quote is misplaced. */
  readonly fault?: 'open' | 'stray';
}

/** How to read rows. */
export interface RowOptions {
  readonly separator: string;
  /** Allows white space outside the quotes. */
  readonly trim: boolean;
  /** Whether a cell may be quoted. */
  readonly hasQuotes: boolean;
  /** Reads each byte as one character, and does not end a row at a lone CR. */
  readonly isBytes?: boolean;
  /** The most rows to read. */
  readonly limit?: number;
}

/** Matches a line end. A cell that contains one takes several lines. */
export const LINE_END = /[\r\n]/;

/** Throws for a row with too many cells, before the library allocates them. */
function checkWidths(lines: Lines, from: number, { separator, hasQuotes, isBytes }: RowOptions): void {
  const { text } = lines;
  if (text.length - from < MAX_CELLS) return;
  const mark = asLatin1(separator);
  // As in the library, a quote opens a cell only at its start, or straight after another quote.
  let [start, cells, isQuoted, opensAt] = [from, 1, false, from];
  for (let at = from; at < text.length; at++) {
    const character = text[at];
    if (character === '"') {
      if (isQuoted) opensAt = at + 1;
      isQuoted = hasQuotes && at === opensAt;
    } else if (!isQuoted && (character === '\n' || (character === '\r' && !isBytes))) {
      [start, cells, opensAt] = [at + 1, 1, at + 1];
    } else if (!isQuoted && character === mark[0] && text.startsWith(mark, at)) {
      opensAt = at + mark.length;
      if (++cells <= MAX_CELLS) continue;
      throw new Error(
        `${lines.placeOf(start)}: over the limit of 1,000,000 cells in a row. If ${JSON.stringify(separator)} is not the separator, pass --separator`,
      );
    }
  }
}

/** The rows of a block from the byte at `from` on. */
export function readRows(lines: Lines, from: number, options: RowOptions): Rows {
  checkWidths(lines, from, options);
  const { bytes } = lines;
  const { separator, trim, hasQuotes, isBytes, limit } = options;
  const strict = {
    delimiter: Buffer.from(separator),
    quote: hasQuotes,
    // In Latin-1, the library would trim bytes that are halves of characters.
    ...(isBytes
      ? { encoding: 'latin1' as const, record_delimiter: ['\r\n', '\n'] }
      : { trim, record_delimiter: ['\r\n', '\n', '\r'] }),
  };
  // People write 5" disk without quoting it, and leave off a row's empty cells.
  const lenient = { ...strict, relax_quotes: true, relax_column_count: true };
  const rows: Row[] = [];
  let end = from;

  function take(parsed: string[], rowEnd: number): null {
    const start = end + (isMarkAt(bytes, end) ? MARK_BYTES : 0);
    const cells = start > end ? parse(bytes.subarray(start, rowEnd), lenient)[0] : parsed;
    // Leniency would let a quote that was never closed swallow the rows up to the next quote.
    if (cells.some((cell) => cell.startsWith('"') && LINE_END.test(cell))) {
      parse(bytes.subarray(start, rowEnd), strict);
    }
    let width = cells.length;
    while (width > 0 && (isBytes ? trimBytes(cells[width - 1]) : cells[width - 1].trim()) === '') width--;
    if (width > 0) rows.push({ cells, width, start, end: rowEnd });
    end = rowEnd;
    return null;
  }

  if (isMarkAt(bytes, end)) end += MARK_BYTES;
  const origin = end;
  try {
    parse(bytes.subarray(origin), {
      ...lenient,
      to: limit ?? -1,
      on_record: (cells, info) => take(cells, origin + info.bytes),
    });
    return { rows, end };
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    return { rows, end, fault: error.code === 'CSV_QUOTE_NOT_CLOSED' ? 'open' : 'stray' };
  }
}

/** The error for a row that could not be read. */
export function quoteError(lines: Lines, offset: number): Error {
  return new Error(
    `${lines.placeOf(offset)}: a quoted cell is not closed where it ends. Close it and double each quote inside it, or pass --no-quotes if this file quotes no cells`,
  );
}
