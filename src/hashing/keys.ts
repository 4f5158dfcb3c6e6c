import { isBytes, wrongType } from '../arguments.js';
import type { Key, Keys } from '../filter.js';

/** Throws unless `keys` is many keys. A string or `Uint8Array` is iterable, but is one key. */
export function checkKeys(keys: Keys): void {
  if (typeof keys === 'string' || isBytes(keys) || typeof keys?.[Symbol.iterator] !== 'function') {
    throw wrongType('keys', 'an iterable of keys (put a single key in an array)', keys);
  }
}

/** Whether `keys` is an array or typed array, whose length is known and whose keys can be read in place. */
export function isIndexed(keys: Keys): keys is Keys & ArrayLike<Key> {
  return Array.isArray(keys) || ArrayBuffer.isView(keys);
}
