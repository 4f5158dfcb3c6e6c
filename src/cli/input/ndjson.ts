import { DOUBTS, doubt } from './doubts.js';
import type { Parser, RecordList } from './records.js';
import { RowReader } from './rows.js';
import { KeyList, SliceList } from './slice-list.js';
import { trimmedStart } from './white-space.js';

/** An escape, a quote, a number, or what Python writes for one. A pattern for a whole string would overflow the stack. */
const TOKEN = /\\.|"|-?\d[\d.eE+-]*|NaN|-?Infinity/g;

/** A number with a decimal point and 16 digits or more. A double can tell apart all numbers with fewer digits. */
const LONG_FRACTION = /(?<![\d.])(?=\d+\.)[\d.]{17}/;

const LONE_SURROGATE = /\p{Surrogate}/u;

const significantDigits = (number: string): string =>
  number.replace(/e.*|\D/gi, '').replace(/^0+|(?<!0)0+$/g, '');

/** Follows a path such as `user.id` or `tags.0`. A property may have dots in its own name, as in many logs. */
function valueAt(value: unknown, path: string): unknown {
  if (typeof value !== 'object' || value === null) return undefined;
  const properties = value as Record<string, unknown>;
  if (Object.hasOwn(value, path)) return properties[path];
  for (let dot = path.indexOf('.'); dot >= 0; dot = path.indexOf('.', dot + 1)) {
    const name = path.slice(0, dot);
    const found = Object.hasOwn(value, name) ? valueAt(properties[name], path.slice(dot + 1)) : undefined;
    if (found !== undefined) return found;
  }
  return undefined;
}

/** Parses JSON with `NaN` as null and an infinity as text. With `keepsDigits`, every number is its text. */
function parseLoosely(json: string, keepsDigits: boolean): unknown {
  let isInString = false;
  const strict = json.replace(TOKEN, (token) => {
    if (token === '"') isInString = !isInString;
    if (isInString || token === '"') return token;
    return token === 'NaN' ? 'null' : keepsDigits || token.endsWith('Infinity') ? `"${token}"` : token;
  });
  return JSON.parse(strict);
}

/** Reads one JSON value a line, whose key's parts are at the paths `fields`. */
export function ndjsonParser(found: RecordList, fields: readonly string[]): Parser {
  const { optionPrefix, isAsWritten } = found.reading;
  const option = `${optionPrefix}field`;
  // A path may start with a dot, as in jq.
  const paths = fields.map((field) => field.replace(/^\./, ''));
  const names = fields.map((field) => `the field ${JSON.stringify(field)}`);
  const [columns, what] = [fields.map((_, index) => index), names.join(' or ')];
  const anArray = `an array, where ${option} needs one object on each line. Turn it into lines with jq -c '.[]'`;
  const [reader, values, spans] = [new RowReader({ isBytes: false }), new KeyList(), new SliceList()];
  let isFirst = true;

  function parse(json: string): unknown {
    try {
      // A failed parse is slow, so it is not the way to find these.
      return json.includes('NaN') || json.includes('Infinity') ? parseLoosely(json, false) : JSON.parse(json);
    } catch (error) {
      if (isFirst && /^\s*\[/.test(json)) throw new Error(anArray);
      throw new Error(
        `not JSON (${(error as Error).message}). ${option} needs one object on each line, as from jq -c`,
      );
    }
  }

  function partOf(parsed: unknown, json: string, index: number): string {
    const path = paths[index];
    const value = valueAt(parsed, path);
    if (
      value === undefined &&
      Array.isArray(parsed) &&
      (json.startsWith('[{') || (isFirst && !/^\d/.test(path)))
    )
      throw new Error(anArray);
    if (value !== undefined) found.sawField(index);
    if (value === undefined || value === null) return '';
    if (typeof value === 'object')
      throw new Error(`${names[index]} is an object or array. Give ${option} the path of a string or number`);
    if (typeof value === 'string' && LONE_SURROGATE.test(value))
      throw new Error(DOUBTS.halfCharacter(names[index]));
    if (typeof value !== 'number') return `${value}`;
    const isLarge = Math.abs(value) > Number.MAX_SAFE_INTEGER;
    if (!isLarge && !LONG_FRACTION.test(json)) return `${value}`;
    const digits = valueAt(parseLoosely(json, true), path) as string;
    const isRounded =
      LONG_FRACTION.test(digits) && significantDigits(digits) !== significantDigits(`${value}`);
    if (isRounded && !isLarge && !isAsWritten)
      throw new Error(DOUBTS.longFraction(names[index], found.reading));
    return isLarge || isRounded ? digits : `${value}`;
  }

  return (block) => {
    const { records, cells: lines } = reader.take(block);
    for (let row = 0; row < lines.length; row++) {
      const start = lines.bounds[2 * row];
      const end = lines.bounds[2 * row + 1];
      const first = values.length;
      try {
        if (trimmedStart(block.bytes, start, end) < end) {
          const json = block.bytes.toString('utf8', start, end);
          const parsed = parse(json);
          for (let index = 0; index < paths.length; index++) values.push(partOf(parsed, json, index));
          isFirst = false;
        }
      } catch (error) {
        throw doubt(block.placeOf(start), (error as Error).message);
      }
      spans.push(first, values.length);
    }
    const rows = { records, cells: values.take(), spans: spans.take(block.bytes).bounds };
    for (let row = 0; row < records.length; row++) {
      const isBlank = rows.spans[2 * row] === rows.spans[2 * row + 1];
      if (!isBlank && !found.push(block, rows, row, columns)) found.pushKeyless(block, rows, row, what);
    }
    return found.take(block, rows.cells.bytes);
  };
}
