import { LF } from './lines.js';
import type { KeyRules, Parser } from './parser.js';
import { SliceList } from './slice-list.js';
import { hasPlainEnds, isMarkAt, MARK_BYTES, trimmedEnd, trimmedStart } from './white-space.js';

/** Reads one key a line. With `bareKeys`, a record is its key and an LF, however its line was padded or ended. */
export function listParser(rules: KeyRules, bareKeys: boolean): Parser {
  const keys = new SliceList();
  const records = new SliceList();
  const keyless = new SliceList();
  const { trim, missing } = rules.reading;
  return (lines) => {
    const { bytes } = lines;
    const { bounds, length } = lines.slices;
    for (let index = 0; index < length; index++) {
      let start = bounds[2 * index];
      const end = bounds[2 * index + 1];
      let keyStart = start;
      let keyEnd = end;
      if (!hasPlainEnds(bytes, start, end)) {
        if (isMarkAt(bytes, start)) start += MARK_BYTES;
        keyStart = trimmedStart(bytes, start, end);
        if (keyStart === end) {
          if (missing === 'keep') keyless.push(start, lines.endOf(index));
          continue;
        }
        keyEnd = trimmedEnd(bytes, keyStart, end);
        if (keyEnd - keyStart < end - start && !trim) {
          rules.padded(lines, start);
          keyStart = start;
          keyEnd = end;
        }
      }
      keys.push(keyStart, keyEnd);
      if (bareKeys) {
        bytes[keyEnd] = LF;
        records.push(keyStart, keyEnd + 1);
      } else {
        records.push(start, lines.endOf(index));
      }
    }
    return {
      parts: keys.take(bytes),
      widths: [],
      records: records.take(bytes),
      keyless: keyless.take(bytes),
    };
  };
}
