import { wrongType } from '../arguments.js';
import { fromBase64, toBase64 } from '../base64.js';
import { totalBytes } from '../bytes.js';
import type { FilterJSON } from '../filter.js';
import { encodeFrame, type Frame } from './frame.js';
import { corrupt } from './header.js';

/** V8's longest string holds just under 384 MiB as base64; this leaves room for the rest of a document. */
const MAX_JSON_BYTES = 398458880;

/** A frame as an object for `JSON.stringify`. */
export function frameToJSON(frame: Frame): FilterJSON {
  const length = totalBytes(frame.tables);
  if (length > MAX_JSON_BYTES) {
    throw new RangeError(`A table of ${length} bytes is over the limit of 380 MiB for JSON. Use toBytes`);
  }
  return { kind: frame.header.kind, data: toBase64(encodeFrame(frame)) };
}

/** The stored bytes inside the result of `toJSON`, or inside its JSON text. */
export function bytesFromJSON(json: unknown): Uint8Array {
  if (!json || (typeof json !== 'object' && typeof json !== 'string'))
    throw wrongType('json', 'the result of toJSON', json);
  try {
    return fromBase64((typeof json === 'string' ? JSON.parse(json) : json).data);
  } catch {
    throw corrupt('it is not the result of toJSON');
  }
}
