// Input that is compressed, by Node's own decoders. Left to themselves, those drop some of it in silence.
import type { Transform } from 'node:stream';
import zlib from 'node:zlib';

/** Larger pieces mean fewer trips to zlib's thread. */
const OPTIONS = { chunkSize: 262144 };

/** Node has these from 22.15 on. */
const zstd = zlib as {
  createZstdDecompress?(options: object): Decoder;
  zstdCompressSync?(bytes: Buffer): Buffer;
};

/** It compresses to other bytes than itself. */
const END_MARK = Buffer.alloc(64, 0xff);

type Decoder = Transform & { readonly bytesWritten: number };

/** Writes chunks to a decoder until it takes no more, and resolves to what it left of the last. */
async function feed(decoder: Decoder, first: Buffer, rest: Iterator<Buffer>): Promise<Buffer | undefined> {
  for (let chunk: Buffer | undefined = first; chunk; chunk = rest.next().value) {
    const before = decoder.bytesWritten;
    // The next read overwrites the chunk, so it waits for zlib's thread.
    await new Promise((resolve) => decoder.write(chunk, resolve));
    if (decoder.bytesWritten - before < chunk.length) return chunk.subarray(decoder.bytesWritten - before);
    if (decoder.destroyed) return undefined;
  }
  decoder.end();
  return undefined;
}

/** A decoder stops at padding or at the end of a frame, so another starts on what follows. */
async function* everyMember(chunks: Iterator<Buffer>, newDecoder: () => Decoder): AsyncGenerator<Buffer> {
  let chunk: Buffer | undefined = chunks.next().value;
  while (chunk) {
    const start = chunk.findIndex((byte) => byte !== 0);
    if (start < 0) {
      chunk = chunks.next().value;
      continue;
    }
    const decoder = newDecoder();
    const left: Promise<Buffer | undefined> = feed(decoder, chunk.subarray(start), chunks);
    left.catch((error) => decoder.destroy(error));
    yield* decoder;
    chunk = await left;
  }
}

/** Node takes zstd that is cut short for whole. So a frame of ours goes after it, which comes out only if it is whole. */
async function* unzstd(chunks: Iterable<Buffer>, fileName: string): AsyncGenerator<Buffer> {
  const { createZstdDecompress, zstdCompressSync } = zstd;
  if (!createZstdDecompress || !zstdCompressSync) {
    throw new Error(
      `${fileName} is compressed with zstd. Pipe it through zstd -dc, or use Node 22.15 or later`,
    );
  }
  const endFrame = zstdCompressSync(END_MARK);
  let hasEnded = false;
  function* marked(): Generator<Buffer> {
    yield* chunks;
    hasEnded = true;
    // In two writes: given a whole frame, the decoder forgets the part of a header that it has.
    yield* [endFrame.subarray(0, 1), endFrame.subarray(1)];
  }
  const last: Buffer[] = [];
  for await (const piece of everyMember(marked(), () => createZstdDecompress(OPTIONS))) {
    if (hasEnded) last.push(piece);
    else yield piece;
  }
  const end = Buffer.concat(last);
  if (!end.subarray(-END_MARK.length).equals(END_MARK)) {
    throw Object.assign(new Error('unexpected end of file'), { code: 'Z_BUF_ERROR' });
  }
  yield end.subarray(0, -END_MARK.length);
}

const gunzip = (chunks: Iterable<Buffer>): AsyncGenerator<Buffer> =>
  everyMember(chunks[Symbol.iterator](), () => zlib.createGunzip(OPTIONS));

/** The second for zstd is a frame to be skipped, which pzstd starts with. */
const FORMATS = [
  { name: 'gzip', magic: '\x1f\x8b', decode: gunzip },
  { name: 'zstd', magic: '\x28\xb5\x2f\xfd', decode: unzstd },
  { name: 'zstd', magic: '\x50\x2a\x4d\x18', decode: unzstd },
];

/** Whether it takes more bytes to tell if a file that starts with these is compressed. */
export function isUndecided(start: Buffer): boolean {
  return FORMATS.some(
    ({ magic }) => start.length < magic.length && magic.startsWith(start.toString('latin1')),
  );
}

/** The contents of a file whose `chunks` begin with `start`. */
export async function* decompressed(
  fileName: string,
  start: Buffer,
  chunks: Iterable<Buffer>,
): AsyncGenerator<Buffer> {
  const format = FORMATS.find(({ magic }) => start.toString('latin1', 0, magic.length) === magic);
  if (!format) return yield* chunks;
  try {
    yield* format.decode(chunks, fileName);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (!/^Z(STD)?_/.test(code ?? '')) throw error;
    throw new Error(`${fileName}: the ${format.name} data is damaged or cut short (${message})`);
  }
}
