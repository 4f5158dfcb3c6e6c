// All that makes a file doubtful. Each doubt is an error that names its cause, and the option that settles it.
import type { ByteSlices } from '../../core/keys/byte-slices.js';
import { show } from '../../core/keys/keys.js';
import type { Block } from './blocks.js';
import type { Purpose, ReadSettings } from './read-settings.js';
import { textAt } from './slice-list.js';

/** The separators that spreadsheets and databases use in their exports. */
export const COMMON_SEPARATORS = [',', ';', '\t', '|'];

const AS_LINES = 'or --lines to take each line whole';

/** Alone, `--key-type string` would be refused by a caseless filter or state. */
function asWritten({ keyType }: ReadSettings): string {
  const flags = keyType === 'caseless' ? '--ignore-case --key-type string' : '--key-type string';
  return `or pass ${flags} to take the keys as they are written`;
}

/** The doubts that a reader meets as it goes. */
export const DOUBTS = {
  padding: 'white space at either end of a key. Pass --trim to drop it, or --no-trim to keep it',
  mixedLineEnds:
    'a CR ends this record, where LF ends others. If the CR is part of the record, pass --bytes. If not, convert the line ends',
  openQuote:
    'a quoted cell is not closed where it ends. Close it and double each quote inside it, or pass --no-quotes if this file quotes no cells',
  rowsInCell:
    'a quoted cell has lines that look like rows. Pass --no-quotes if this file quotes no cells, or --quotes if it does',
  tooManyCells: 'over the limit of 1,000,000 cells in a row. Check --separator',
  header: 'the first row may be a header or a record. Pass --header or --no-header',
  titleOrHeader: 'this may be a title or the header. Give the column by its name, or delete the title',
  unseenField: 'no record has it. Check its path, or write it as null',
  extraCells: (row: string) =>
    `more cells than the ${row} has, so the key may be the wrong one. Quote each cell that holds the separator, or check --separator`,
  lateHeader: (option: string) =>
    `this row has the column's name, but the rows above it look like records. Check ${option}, or delete those rows`,
  numberAsName: (option: string, text: string, position: number) =>
    `${option} ${text} is a position, and also the name of column ${position}. Pass --column-name ${text} for that one, or name the other`,
  separators: (choices: unknown[]) =>
    `the separator could be ${choices.map((each) => JSON.stringify(each)).join(' or ')}. Pass --separator`,
  prose: (separator: string) =>
    `${JSON.stringify(separator)} may be the separator, or part of the text. Pass --separator, or --lines in place of --column`,
  halfCharacter: (name: string) => `${name} has half of a character, which no key can hold. Mend the record`,
  longFraction: (name: string, reading: ReadSettings) =>
    `${name} has more digits than a double holds. Write it as a string, ${asWritten(reading)}`,
  hexLength: (digits: number, first: number) =>
    `a --hex key of ${digits} digits, where the first has ${first}. Digests of two lengths never match. If that is meant, pass --key-type hex`,
  otherColumns: (first: string) =>
    `other columns than ${first}, or another order, so their whole rows cannot be compared. Name each column of the key with --column`,
  encoding: (encoding: string, prefix: string) =>
    `looks like UTF-8, which ${encoding} would garble. Pass ${prefix}encoding utf-8, and convert any file that needs it with iconv`,
};

/** The error for a doubt. */
export function doubt(place: string, text: string): Error {
  return new Error(`${place}: ${text}`);
}

/** The commonest of `values`, or the larger on a tie, and the share of the values that equal it. */
export function commonest(values: number[]): { value: number; share: number } {
  const shareOf = (value: number): number => values.filter((other) => other === value).length / values.length;
  const tallies = [...new Set(values)].map((value) => ({ value, share: shareOf(value) }));
  return tallies.sort((a, b) => b.share - a.share || b.value - a.value)[0] ?? { value: 0, share: 0 };
}

/** Whether most of some keys match. */
export function mostMatch(sample: string[], pattern: RegExp): boolean {
  return 2 * sample.filter((key) => pattern.test(key)).length > sample.length;
}

const SAMPLE_KEYS = 100;

/** The first of some keys, as strings. */
export function sampleOf(keys: ByteSlices, count = SAMPLE_KEYS): string[] {
  return Array.from({ length: Math.min(count, keys.length) }, (_, index) => textAt(keys, index));
}

/** What a check looks at. */
interface Evidence {
  readonly block: Block;
  /** The parts of the block's keys. */
  readonly parts: ByteSlices;
  /** Those of the file's first keys, and whether this block has added to them. */
  readonly sample: string[];
  readonly isNew: boolean;
  readonly reading: ReadSettings;
  readonly purpose: Purpose;
}

/** Gives the cause of a doubt, if it finds one. */
type Check = (evidence: Evidence) => string | false | undefined;

const TABLE_NAME = /\.[ct]sv(\.gz|\.zst)?$/i;

/** A quote that opens a cell, and is not closed on its line. */
const OPEN_CELL = /(?:^|[,;\t|])"[^"\r\n]*(?:""[^"\r\n]*){0,1000}$/m;

/** A quote in the middle of a cell, as in JSON or a log, but not in a table. */
const INNER_QUOTE = /[^,;\t|"]"[^,;\t|"]/;

const NAME = '[\\w-]+(?:\\.[\\w-]+){0,126}\\.[a-z][\\w-]*';
const ADDRESS = '(?:0\\.0\\.0\\.0|127\\.0\\.0\\.1|::1?)[ \\t]+';

/** A line of a hosts file, an Adblock rule, a wildcard, a name with a comment, or the start of a well-known list. */
const DOMAIN_RULE = new RegExp(
  `^(?:${ADDRESS}${NAME}(?:[ \\t]+[\\w.-]+){0,99}[ \\t]*(?:#.*)?|\\|\\|${NAME}\\^.*|\\*\\.${NAME}|${NAME}[ \\t]+#.*|\\[Adblock.*|// ===BEGIN ICANN.*)$`,
  'im',
);
const DOMAIN_OR_COMMENT = new RegExp(
  `^(?:${NAME}\\.?(?:$|\\s+[#;])|[#!;]|//|\\*\\.|[a-z]{2,3}$|\\|\\||${ADDRESS})`,
  'i',
);

function isTable(sample: string[], fewestLines = 2): boolean {
  const unquoted = sample.map((line) => line.replace(/"[^"]*"/g, ''));
  const splitsEvenly = (separator: string): boolean => {
    const { value, share } = commonest(unquoted.map((line) => line.split(separator).length));
    return value > 1 && share > 0.5;
  };
  return (
    sample.length >= fewestLines && (COMMON_SEPARATORS.some(splitsEvenly) || mostMatch(sample, /^"[^"]*"$/))
  );
}

function hasTallRow({ block: { bytes, fileName }, sample }: Evidence): boolean {
  const text = bytes.includes('"') && sample[0]?.[0] !== '{' ? bytes.toString('latin1') : '';
  if (!OPEN_CELL.test(text)) return false;
  const open = text.split(/[\r\n]/).find((line) => line.split('"').length % 2 === 0 && OPEN_CELL.test(line));
  if (!open) return false;
  const isAfterCell = !OPEN_CELL.exec(open)?.[0].startsWith('"') && !INNER_QUOTE.test(open);
  return isAfterCell || TABLE_NAME.test(fileName) || isTable(sample);
}

/** For a file that is read as one key a line, unless `--lines` says that it is. */
const LIST_CHECKS: Check[] = [
  ({ block, sample, reading, purpose }) => {
    const hasDomains =
      !purpose.prints &&
      !!reading.encoding &&
      (/^\[Adblock/.test(sample[0]) || mostMatch(sample, DOMAIN_OR_COMMENT));
    const rule = hasDomains && DOMAIN_RULE.exec(block.bytes.toString('latin1'));
    if (!rule) return undefined;
    throw doubt(
      block.placeOf(rule.index),
      `${show(rule[0])} is a rule of a list of domains. Pass --domains to read its names, ${AS_LINES}`,
    );
  },
  ({ sample, isNew, block }) =>
    isNew &&
    (/^[[{]\s*$/.test(sample[0]) || (/\.json$/i.test(block.fileName) && sample[0][0] === '[')) &&
    `looks like one JSON value. Turn it into lines with jq -c '.[]', or pass --lines to take each line whole`,
  ({ sample, isNew, reading, purpose }) =>
    isNew &&
    !purpose.takesWholeRows &&
    mostMatch(sample, /^\s*\{.*\}\s*$/) &&
    `looks like NDJSON. Pass ${reading.optionPrefix}field <path>, ${AS_LINES}`,
  ({ sample, isNew, reading, purpose }) =>
    isNew &&
    !purpose.takesWholeRows &&
    mostMatch(sample, /^[\da-f]{32,}:\d+$/i) &&
    `looks like hashes with counts. Pass ${reading.optionPrefix}column 1 --separator : --no-header --hex, ${AS_LINES}`,
  // With a state, the second file's header would be dropped as a repeat.
  ({ sample, isNew, block, reading, purpose: { takesWholeRows, keepsKeys, prints } }) =>
    isNew &&
    (!takesWholeRows || !!keepsKeys) &&
    (TABLE_NAME.test(block.fileName) || (sample[0][0] !== '{' && isTable(sample, prints ? 2 : 1))) &&
    `looks like a table. Pass ${reading.optionPrefix}column <name>, --all-columns, ${AS_LINES}`,
  (evidence) =>
    hasTallRow(evidence) &&
    `looks like a table with cells of several lines. Pass --column <name>, --all-columns, ${AS_LINES}`,
];

const INTEGER_OR_NULL = /^(?:-?\d*|nan?|null|none|\\N)$/i;
const WITH_POINT = /^-?\d+\.0+$/;

/** A key such as `7.0` anywhere in the block, if the first keys are all integers. */
function afterIntegers({ sample, parts, reading }: Evidence): string | undefined {
  const areIntegers = reading.parts === 1 && sample.every((key) => INTEGER_OR_NULL.test(key));
  for (let index = 0; areIntegers && index < parts.length; index++) {
    const key = parts.bytes[parts.bounds[2 * index + 1] - 2] === 0x2e && textAt(parts, index);
    if (key && WITH_POINT.test(key)) return key;
  }
  return undefined;
}

/** A key of the sample that matches, in a column whose other keys match too, or are plain integers. */
function amongIntegers(
  { sample, isNew, reading: { parts = 1 } }: Evidence,
  pattern: RegExp,
): string | undefined {
  for (let part = 0; isNew && part < parts; part++) {
    const others = sample.filter((key, index) => index % parts === part && !INTEGER_OR_NULL.test(key));
    if (others.length > 0 && others.every((key) => pattern.test(key))) return others[0];
  }
  return undefined;
}

/** For keys that are compared as text, unless `--key-type string` says that they are meant so. */
const SPELLING_CHECKS: Check[] = [
  ({ parts, reading }) => {
    for (let index = 0; index < parts.length; index++) {
      const key = parts.bytes[parts.bounds[2 * index + 1] - 3] === 0x2b && textAt(parts, index);
      if (key && /^-?\d(?:[.,]\d+)?E\+\d\d$/i.test(key))
        return `the key ${key} may be an id that a spreadsheet has rounded. Export the column as text, ${asWritten(reading)}`;
    }
    return undefined;
  },
  (evidence) => {
    const key = amongIntegers(evidence, WITH_POINT) ?? afterIntegers(evidence);
    return (
      key &&
      `the key ${key} does not match its integer. Export plain digits, give a new filter or state --key-type integer, ${asWritten(evidence.reading)}`
    );
  },
  (evidence) => {
    const key = amongIntegers(
      evidence,
      /^-?(?:\d+,0+|\d{1,3}(?:(?:[,'’\u00a0\u202f]\d{3})+|(?:\.\d{3}){1,2}))(?:[.,]00?)?$/,
    );
    return (
      key &&
      `the key ${key} may be an integer as a spreadsheet shows it. Export plain digits, ${asWritten(evidence.reading)}`
    );
  },
  ({ parts, reading }) => {
    // The common accents start with this byte.
    const hasAccent = parts.bytes.includes(0xcc);
    const key =
      hasAccent && sampleOf(parts, parts.length).find((each) => each.normalize().length < each.length);
    return (
      key &&
      `the key ${show(key)} is in decomposed Unicode, and does not match the same text as typed. Convert the file to NFC, ${asWritten(reading)}`
    );
  },
];

/** Returns a function that is given each block of one file with its keys' parts, and throws at any doubt. */
export function checker(
  reading: ReadSettings,
  purpose: Purpose,
): (block: Block, parts: ByteSlices, isList: boolean) => void {
  const { keyType, parts: partCount, isAsWritten, isLines } = reading;
  const isText = keyType === 'string' || keyType === 'caseless';
  const sample: string[] = [];
  return (block, parts, isList) => {
    if (!isText || parts.length === 0) return;
    const added = sampleOf(parts, SAMPLE_KEYS * (partCount ?? 1) - sample.length);
    sample.push(...added);
    const evidence = { block, parts, sample, isNew: added.length > 0, reading, purpose };
    for (const check of [
      ...(isList && !isLines ? LIST_CHECKS : []),
      ...(partCount && !isAsWritten ? SPELLING_CHECKS : []),
    ]) {
      const cause = check(evidence);
      if (cause) throw doubt(block.fileName, cause);
    }
  };
}
