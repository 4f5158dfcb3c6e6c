import { warn } from '../io.js';
import { type KeyRules, type Parser, RecordList } from './parser.js';
import { isMarkAt, MARK_BYTES, trimmedStart } from './white-space.js';

/** In valid JSON: an escape, a quote or a number. A pattern for a whole string would overflow the stack on a long one. */
const TOKEN = /\\.|"|-?\d[\d.eE+-]*/g;

/**
 * Matches a number with a decimal point and 16 digits or more. A double can tell apart all numbers with fewer digits.
 */
const LONG_FRACTION = /(?<![\d.])(?=\d+\.)[\d.]{17}/;

const significantDigits = (number: string): string =>
  number.replace(/e.*|\D/gi, '').replace(/^0+|(?<!0)0+$/g, '');

const LONE_SURROGATE = /\p{Surrogate}/u;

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

/** The digits of the number at `path`, as they were written. */
function digitsAt(json: string, path: string): string {
  let isInString = false;
  const quoted = json.replace(TOKEN, (token) => {
    if (token === '"') isInString = !isInString;
    return isInString || token === '"' ? token : `"${token}"`;
  });
  return valueAt(JSON.parse(quoted), path) as string;
}

/** The value at `path` in a line of JSON. An integer too large for a double comes as its digits. */
function fieldOf(parsed: unknown, json: string, path: string): unknown {
  const value = valueAt(parsed, path);
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER
    ? digitsAt(json, path)
    : value;
}

/** Describes what a field's value loses when it becomes a key, for a warning. False if it loses nothing. */
function lossIn(value: unknown, json: string, path: string): string | false {
  if (typeof value === 'string')
    return LONE_SURROGATE.test(value) && 'half of a character, which is replaced';
  if (typeof value !== 'number' || !LONG_FRACTION.test(json)) return false;
  const digits = digitsAt(json, path);
  return (
    LONG_FRACTION.test(digits) &&
    significantDigits(digits) !== significantDigits(`${value}`) &&
    `more digits than a double holds, and is read as ${value}`
  );
}

/** Reads one JSON value a line, whose key's parts are at the paths `fields`. */
export function ndjsonParser(rules: KeyRules, fields: readonly string[]): Parser {
  const option = `${rules.reading.optionPrefix}field`;
  // A path may start with a dot, as in jq.
  const paths = fields.map((field) => field.replace(/^\./, ''));
  const names = fields.map((field) => `the field ${JSON.stringify(field)}`);
  const anArray = `an array, where ${option} needs one object on each line. Turn it into lines with jq -c '.[]'`;
  const found = new RecordList(rules, names);
  let isFirst = true;
  let firstLoss = '';

  /** The parts of a line's key. The caller adds the file and line to any error. */
  function partsOf(json: string): string[] {
    let parsed: unknown;
    try {
      parsed = JSON.parse(json);
    } catch (error) {
      if (isFirst && /^\s*\[/.test(json)) throw new Error(anArray);
      throw new Error(
        `not JSON (${(error as Error).message}). ${option} needs one object on each line, as from jq -c`,
      );
    }
    return paths.map((path, index) => {
      const value = fieldOf(parsed, json, path) ?? '';
      if (typeof value === 'object') {
        throw new Error(
          `${names[index]} is an object or array. Give ${option} the path of a string or number`,
        );
      }
      if (
        value === '' &&
        Array.isArray(parsed) &&
        (json.startsWith('[{') || (isFirst && !/^\d/.test(path)))
      ) {
        throw new Error(anArray);
      }
      const loss = !firstLoss && lossIn(value, json, path);
      if (loss) firstLoss = `${names[index]} has ${loss}`;
      return `${value}`;
    });
  }

  return (lines) => {
    const { bytes } = lines;
    const { bounds, length } = lines.slices;
    for (let index = 0; index < length; index++) {
      const start = bounds[2 * index] + (isMarkAt(bytes, bounds[2 * index]) ? MARK_BYTES : 0);
      const end = bounds[2 * index + 1];
      if (trimmedStart(bytes, start, end) === end) continue;
      const hadLoss = !!firstLoss;
      let parts: string[];
      try {
        parts = partsOf(bytes.toString('utf8', start, end));
      } catch (error) {
        throw new Error(`${lines.placeOf(start)}: ${(error as Error).message}`);
      }
      if (firstLoss && !hadLoss)
        warn(`${lines.placeOf(start)}: ${firstLoss}, so keys that differ may count as one`);
      isFirst = false;
      found.push(parts, lines, start, lines.endOf(index));
    }
    return found.take(lines);
  };
}
