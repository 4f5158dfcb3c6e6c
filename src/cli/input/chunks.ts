// Reads a file as chunks of UTF-8, converting from another encoding if need be.
import { isAscii, isUtf8 } from 'node:buffer';
import { closeSync, fstatSync, openSync, type Stats, statSync } from 'node:fs';
import { read, STDIN, warn } from '../io.js';
import { decompressed, isUndecided } from './compression.js';

/** The capacity of a pipe. A chunk of this size also stays in the processor's cache from the read to the write. */
export const CHUNK_BYTES = 65536;

/** Node's tables for these encodings lack the Hong Kong and extended Korean characters, and give wrong ones instead. */
const PARTLY_MISREAD = ['big5', 'euc-kr'];

/** Bytes as they arrive. A chunk is valid until the next is asked for. */
export type Chunks = Iterable<Buffer> | AsyncIterable<Buffer>;

/**
 * Whether a chunk is UTF-8 that `encoding` would garble. Only the bytes up to its last line end, if it has one, are
 * tested. Text in another encoding is hardly ever valid UTF-8.
 */
function isMisreadAs(encoding: string, chunk: Buffer): boolean {
  const lines = chunk.subarray(0, chunk.lastIndexOf('\n') + 1 || chunk.length);
  return (
    lines.length > 0 &&
    !chunk.includes(0) &&
    isUtf8(lines) &&
    (encoding.startsWith('utf-16') || !isAscii(lines))
  );
}

/** A file named on the command line, or standard input for `-`. */
export class InputFile {
  /** For messages. */
  readonly name: string;
  readonly stats: Stats;
  /** Counted before decompression, so that it ends at the file's size. */
  bytesRead = 0;
  readonly #path: string;

  /** Throws if there is no such file. The file is opened only when it is read, since a command may name thousands. */
  constructor(path: string) {
    this.#path = path;
    this.name = path === '-' ? 'standard input' : path;
    this.stats = path === '-' ? fstatSync(STDIN) : statSync(path);
    if (this.stats.isDirectory()) {
      throw new Error(`${this.name} is a directory. Give a file with one key a line`);
    }
  }

  /** The contents, decompressed, and converted to UTF-8 if `encoding` is another. */
  chunks(encoding = 'utf-8'): Chunks {
    return encoding === 'utf-8' ? this.#contents() : this.#converted(encoding);
  }

  async *#converted(encoding: string): AsyncGenerator<Buffer> {
    const decoder = new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
    if (PARTLY_MISREAD.includes(encoding)) {
      warn(
        `Node reads some characters of ${encoding} wrongly. Convert ${this.name} to UTF-8 with iconv instead`,
      );
    }
    let hasWarned = false;
    try {
      for await (const chunk of this.#contents()) {
        if (!hasWarned && isMisreadAs(encoding, chunk)) {
          hasWarned = true;
          warn(
            `${this.name} looks like UTF-8, which ${encoding} would garble. Leave out --encoding, and convert any file that needs it with iconv`,
          );
        }
        yield Buffer.from(decoder.decode(chunk, { stream: true }));
      }
      yield Buffer.from(decoder.decode());
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
      throw new Error(`${this.name} is not ${encoding} text, or is cut short. Check --encoding`);
    }
  }

  async *#contents(): AsyncGenerator<Buffer> {
    const descriptor = this.#path === '-' ? STDIN : openSync(this.#path, 'r');
    try {
      const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
      let [length, hasEnded] = [0, false];
      // A pipe may give one byte at a time.
      while (!hasEnded && isUndecided(buffer.subarray(0, length))) {
        const more = read(descriptor, buffer.subarray(length));
        [length, hasEnded] = [length + more, more === 0];
      }
      yield* decompressed(this.name, buffer.subarray(0, length), this.#reads(descriptor, buffer, length));
    } finally {
      if (descriptor !== STDIN) closeSync(descriptor);
    }
  }

  *#reads(descriptor: number, buffer: Buffer, firstLength: number): Generator<Buffer> {
    for (let length = firstLength; length > 0; length = read(descriptor, buffer)) {
      this.bytesRead += length;
      yield buffer.subarray(0, length);
    }
  }
}
