// The CLI reads and writes synchronously: `from` pulls its keys from a synchronous iterator, and a
// blocking write keeps `query` from running ahead of a slow reader.
import { readSync, writeSync } from 'node:fs';

/** The standard file descriptors. */
export const STDIN = 0;
export const STDOUT = 1;
export const STDERR = 2;

const RETRY_MILLISECONDS = 2;

/** Runs a read or write, and waits if another process has made the descriptor non-blocking. */
function blocking(transfer: () => number): number {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MILLISECONDS);
    }
  }
}

/** Reads what is there into `buffer`, and returns how much that was: 0 at the end. */
export function read(descriptor: number, buffer: Uint8Array): number {
  return blocking(() => readSync(descriptor, buffer));
}

/** Writes text. False if the reader has gone, as `head` does, which is not an error. */
export function write(descriptor: number, text: string): boolean {
  const bytes = Buffer.from(text);
  try {
    for (let at = 0; at < bytes.length; ) at += blocking(() => writeSync(descriptor, bytes, at));
    return true;
  } catch (error) {
    // A parent that connects by socket, as Node does, resets it.
    if (['EPIPE', 'ECONNRESET'].includes((error as NodeJS.ErrnoException).code ?? '')) return false;
    throw error;
  }
}

/** Writes a warning or an error. */
export function complain(message: string): void {
  write(STDERR, `might-contain: ${message}\n`);
}
