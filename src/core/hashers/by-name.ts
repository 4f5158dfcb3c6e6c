import { MURMUR_NAME, XXH64_NAME } from '../stored/header.js';
import type { OpenOptions } from '../types.js';
import { fnv1a } from './fnv1a.js';
import { murmur3 } from './murmur3.js';

/** The options that open a filter whose stored hasher has this name. Undefined if it needs a secret or a user's code. */
export function optionsForHasher(name: string): Pick<OpenOptions, 'hasher'> | undefined {
  const hasher = [murmur3, fnv1a].find((known) => known.name === name);
  return hasher || name === MURMUR_NAME || name === XXH64_NAME ? { hasher } : undefined;
}
