import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

/** The root of the checkout. */
export const root = fileURLToPath(new URL('../..', import.meta.url));

/** The path of the first of these programs that is on PATH. */
export function findProgram(...names) {
  const directories = (process.env.PATH ?? '').split(delimiter);
  return names.flatMap((name) => directories.map((directory) => join(directory, name))).find(existsSync);
}

/** Returns `program`. Without one the test is skipped, or under CI fails, with the reason. */
export function need(context, program, reason) {
  if (program) return program;
  if (process.env.CI === 'true') throw new Error(reason);
  return context.skip(reason);
}

/** The output of a program that must succeed. */
export async function outputOf(program, args, options = {}) {
  const settings = { cwd: root, timeout: 100_000, maxBuffer: 2 ** 26, ...options };
  return (await promisify(execFile)(program, args, settings)).stdout;
}
