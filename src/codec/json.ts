import { wrongType } from '../arguments.js';
import { fromBase64, toBase64 } from '../base64.js';
import type { FilterJSON } from '../filter.js';
import { encodeFrame, type Frame, totalBytes } from './frame.js';
import { corrupt } from './header.js';

/** V8's longest string holds just under 384 MiB as base64; this leaves room for the rest of a document. */
const MAX_JSON_BYTES = 398458880;

/** A frame as an object for `JSON.stringify`. */
export function frameToJSON(frame: Frame): FilterJSON {
  const length = totalBytes(frame.tables);
  if (length > MAX_JSON_BYTES) {
    throw new RangeError(
      `A table of ${length} bytes is over JSON's limit of 380 MiB. Use toBytes or saveFilter`,
    );
  }
  return { kind: frame.header.kind, data: toBase64(encodeFrame(frame)) };
}

/** The stored bytes inside the result of `toJSON`, or inside its JSON text. */
export function bytesFromJSON(json: unknown): Uint8Array {
  if (!json || !['object', 'string'].includes(typeof json))
    throw wrongType('json', 'the result of toJSON', json);
  try {
    return fromBase64((typeof json === 'string' ? JSON.parse(json) : json).data);
  } catch {
    throw corrupt("the JSON is not a might-contain filter's, with base64 in its data field");
  }
}
