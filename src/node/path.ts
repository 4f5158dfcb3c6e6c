import { fileURLToPath } from 'node:url';
import { wrongType } from '../arguments.js';

/** A path argument as text. */
export function pathText(path: string | URL): string {
  if (path instanceof URL) return fileURLToPath(path);
  if (typeof path !== 'string') throw wrongType('path', 'a string or a file URL', path);
  if (path === '') throw new TypeError('path must name a file, got an empty string');
  return path;
}
