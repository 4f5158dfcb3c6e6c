import { joinBytes } from '../bytes.js';
import { FilterError } from '../errors.js';
import type { RangeReader } from './range-reader.js';
import { withRequestSignal } from './request-signal.js';

const PARTIAL_CONTENT = 206;
const RANGE_NOT_SATISFIABLE = 416;

/** The first byte, the end and the file's length that a response claims. Across origins they may be hidden. */
function claimedRange({ headers }: Response): { start: number; end: number; total?: number } | undefined {
  const [, first, last, total] = /(\d+)-(\d+)(?:\/(\d+))?/.exec(headers.get('content-range') ?? '') ?? [];
  if (!first) return undefined;
  return { start: Number(first), end: Number(last) + 1, total: total ? Number(total) : undefined };
}

/** How the body is compressed, if it is. `fetch` undoes that. */
function encodingOf({ headers }: Response): string | undefined {
  const encoding = headers.get('content-encoding');
  return encoding && encoding !== 'identity' ? encoding : undefined;
}

function otherBytes(start: number, end: number): string {
  return `the server sent other bytes than ${start}-${end - 1}, which were asked for`;
}

/** Why a response is not the bytes from `start` up to `end`, as far as its headers show. The checksums do the rest. */
function objection(response: Response, start: number, end: number): string | undefined {
  const { status, headers } = response;
  if (status === 200) {
    return 'the server ignored the Range header. Serve the file as it is, uncompressed, from one that supports range requests';
  }
  if (status !== PARTIAL_CONTENT) return `the server answered with status ${status}`;
  const range = claimedRange(response) ?? { start, end };
  // Compressing a page makes it longer.
  const tooLong = !encodingOf(response) && Number(headers.get('content-length')) > end - start;
  return range.start !== start || range.end > end || tooLong ? otherBytes(start, end) : undefined;
}

/** The body, cut off soon after `limit` bytes, since a response need not state its length. */
async function bodyOf(response: Response, limit: number): Promise<Uint8Array> {
  const reader = response.body?.getReader?.();
  // React Native and node-fetch give no web stream.
  if (!reader) return new Uint8Array(await response.arrayBuffer());
  const chunks: Uint8Array[] = [];
  for (let length = 0; length <= limit; ) {
    const { done, value } = await reader.read();
    if (done) return joinBytes(chunks);
    chunks.push(value);
    length += value.length;
  }
  reader.cancel().catch(() => {});
  return joinBytes(chunks);
}

/** Reads a file on a web server with range requests. */
export function httpReader(location: URL, customFetch: typeof fetch | undefined): RangeReader {
  if (location.protocol === 'file:' && !customFetch) {
    throw new TypeError('fetch cannot read parts of a file: URL. Use openFilter, from might-contain/node');
  }
  const { href } = location;
  // Without the query, which in a signed URL is a secret.
  const name = location.origin + location.pathname;
  const reader = {
    byteLength: undefined as number | undefined,
    read: (start: number, end: number, signal?: AbortSignal) =>
      withRequestSignal(signal, (own) => read(start, end, own)),
  };

  function failure(reason: string, options?: ErrorOptions): FilterError {
    return new FilterError(`Cannot read ${name}: ${reason}`, options);
  }

  function requestFailed(cause: unknown): never {
    throw failure('the request failed', { cause });
  }

  async function request(start: number, end: number, signal?: AbortSignal): Promise<Response> {
    // A browser's cache would keep a record of the pages asked for, and the header of a replaced file.
    return (customFetch ?? fetch)(href, {
      headers: { range: `bytes=${start}-${end - 1}` },
      cache: 'no-store',
      // Not `signal: undefined`, which would replace the one that a caller's `fetch` puts before these.
      ...(signal && { signal }),
    });
  }

  async function read(start: number, end: number, signal?: AbortSignal): Promise<Uint8Array> {
    const response = await request(start, end, signal).catch(requestFailed);
    const reason = objection(response, start, end);
    if (reason) {
      // The body may be the whole file. A failure to stop it matters less than the reason.
      response.body?.cancel?.().catch(() => {});
      if (response.status === RANGE_NOT_SATISFIABLE) return new Uint8Array(0);
      throw failure(reason);
    }
    const range = claimedRange(response);
    const encoding = encodingOf(response);
    // A part that was compressed on the way comes out whole. A part of a compressed file does not.
    const compressed = (options?: ErrorOptions): never => {
      throw failure(`it is served with Content-Encoding ${encoding}. Store it uncompressed`, options);
    };
    const bytes = await bodyOf(response, end - start).catch((cause) =>
      encoding ? compressed({ cause }) : requestFailed(cause),
    );
    if (encoding && range && bytes.length !== range.end - start) compressed();
    if (bytes.length > end - start) throw failure(otherBytes(start, end));
    reader.byteLength ??= range?.total;
    return bytes;
  }

  return reader;
}
