// Ways to turn a string into UTF-8.
import { viewOf } from '../bytes.js';

/** What a write returns for a value that is not a key, or for which there is no room. */
export const NOT_WRITTEN = -1;

/** Writes text at `start` in one buffer, and returns where it ends, or `NOT_WRITTEN`. */
export type CopyText = (text: string, start: number) => number;

/** The standard way. */
export function withTextEncoder(bytes: Uint8Array): CopyText {
  const encoder = new TextEncoder();
  return (text, start) => {
    const { read, written } = encoder.encodeInto(text, start ? bytes.subarray(start) : bytes);
    return read < text.length ? NOT_WRITTEN : start + written;
  };
}

/**
 * Writes text from character `from` on at `start`, where there must be room for three bytes a character. Returns where
 * it ends, or `NOT_WRITTEN` if it has a surrogate.
 */
export function writeUtf8(text: string, from: number, view: DataView, start: number): number {
  let at = start;
  for (let index = from; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code < 0x80) {
      view.setUint8(at++, code);
      continue;
    }
    if (code >> 11 === 0xd800 >> 11) return NOT_WRITTEN;
    if (code >= 0x800) view.setUint8(at++, 0xe0 | (code >> 12));
    view.setInt16(at, (code < 0x800 ? 0x80c0 : 0x8080) | ((code >> 6) & 63) | ((code & 63) << 8), true);
    at += 2;
  }
  return at;
}

/**
 * Copies text of up to `loopLength` characters in a loop, which saves a call out of JavaScript. Longer text, and any
 * with a surrogate, goes to `copy`.
 */
export function withLoop(bytes: Uint8Array, loopLength: number, copy: CopyText): CopyText {
  const view = viewOf(bytes);
  const lastStart = bytes.length - 3 * loopLength;
  return (text, start) => {
    const { length } = text;
    if (length > loopLength || start > lastStart) return copy(text, start);
    let index = 0;
    // ASCII goes a word at a time, because a load that spans several recent stores must wait for them all.
    for (; index + 4 <= length; index += 4) {
      const even = text.charCodeAt(index) | (text.charCodeAt(index + 2) << 16);
      const odd = text.charCodeAt(index + 1) | (text.charCodeAt(index + 3) << 16);
      if ((even | odd) & 0xff80ff80) break;
      view.setInt32(start + index, even | (odd << 8), true);
    }
    const end = writeUtf8(text, index, view, start + index);
    return end < 0 ? copy(text, start) : end;
  };
}
