// The working memory that all the filters of a thread share. It is set up by the first filter, not at import.
// Any call to any filter overwrites it, so no user code may run between filling it and reading it.
import { createKeyBuffer, type KeyBuffer } from '../hashing/key-buffer.js';
import { HASH_BINARY } from './binaries.js';
import { ANSWERS_AT, CHUNK_KEYS, DATA_AT, DATA_BYTES, ENDS_AT, HASHES_AT, OVERREAD_BYTES } from './layout.js';
import { createMemory, instantiate, type KernelMemory } from './webassembly.js';

/** The exports of assembly/hash.ts. */
interface HashKernel {
  keys(count: number, seed: number): void;
  words(count: number, seed: number): void;
}

/** False where the plain TypeScript path runs. */
export let hashKernel: HashKernel | false;
/** The memory behind the arrays below, if the kernel runs. */
export let scratchMemory: KernelMemory | false;
/** The hashes of the current chunk, low word first: key `i` is at `2 * i`. A single key is at 0. */
export let hashes: Int32Array;
/** Where each key of the current chunk ends in `keyBuffer`. */
export let ends: Int32Array;
/** The answers for the current chunk. */
export let answers: Uint8Array;
/** The bytes of the current chunk's keys. */
export let keyBuffer: KeyBuffer;

/** Sets up the scratch memory and compiles the hash kernel, the first time it is called. */
export function prepareScratch(): void {
  if (hashes) return;
  // WebAssembly memory is little-endian, and typed arrays follow the processor.
  const littleEndian = new Uint8Array(Uint16Array.of(1).buffer)[0] === 1;
  const memory = littleEndian && createMemory(DATA_AT + DATA_BYTES);
  hashKernel = memory && instantiate<HashKernel>(HASH_BINARY, memory);
  scratchMemory = hashKernel && memory;
  const buffer = scratchMemory ? scratchMemory.buffer : new ArrayBuffer(DATA_AT + DATA_BYTES);
  hashes = new Int32Array(buffer, HASHES_AT, 2 * CHUNK_KEYS);
  ends = new Int32Array(buffer, ENDS_AT, CHUNK_KEYS);
  answers = new Uint8Array(buffer, ANSWERS_AT, CHUNK_KEYS);
  keyBuffer = createKeyBuffer(new Uint8Array(buffer, DATA_AT, DATA_BYTES - OVERREAD_BYTES));
}

/** Which code hashes and probes: the WebAssembly kernel, or plain JavaScript that gives the same bits. */
export function backend(): 'wasm-simd' | 'js' {
  prepareScratch();
  return hashKernel ? 'wasm-simd' : 'js';
}
