// Runs batch probes in WebAssembly, which can reach only tables inside its memory.
import { kernelOn } from './instances.js';
import { ANSWERS_AT, CHUNK_KEYS, DATA_AT, HASHES_AT, OVERREAD_BYTES } from './layout.js';
import { answers, hashes, keyBuffer, prepareScratch, scratchMemory } from './scratch.js';
import { createMemory, type KernelMemory } from './webassembly.js';

/** What each probe module in ./assembly exports. */
interface ProbeExports {
  probe(count: number, adding: number, ...shape: number[]): number;
}

/** An export that takes the two words of one hash, and then the table's shape. */
export type KeyProbe = (low: number, high: number, ...shape: number[]) => number;

/** A table this large gets a memory of its own, whose 64 KiB pages then waste little. */
const OWN_MEMORY_BYTES = 131072;

/** Each memory reserves gigabytes of address space, and a process gets about 13,000. Leave most to others. */
const MAX_OWN_MEMORIES = 1000;

/** A smaller table is copied to the shared memory and back if it has at most this many bytes for each key. */
const COPIED_BYTES_PER_KEY = 128;

/** For fewer keys, copying their hashes costs more than the kernel saves. */
const MIN_KEYS = 16;

/** The memory that a table owns, with its counterparts of the scratch arrays. */
interface Home {
  readonly memory: KernelMemory;
  readonly hashes: Int32Array;
  readonly answers: Uint8Array;
}

const homes = /* @__PURE__ */ new WeakMap<Uint8Array, Home>();
let ownMemories = 0;
let collector: FinalizationRegistry<unknown> | undefined;

/** A zeroed table: inside a memory of its own if it is large and the host agrees, else a plain array. */
export function allocateTable(byteLength: number): Uint8Array {
  prepareScratch();
  const wanted = scratchMemory && byteLength >= OWN_MEMORY_BYTES && ownMemories < MAX_OWN_MEMORIES;
  const memory = wanted && createMemory(DATA_AT + byteLength + OVERREAD_BYTES);
  if (!memory) return new Uint8Array(byteLength);
  ownMemories++;
  collector ??= new FinalizationRegistry(() => ownMemories--);
  collector.register(memory, 0);
  const { buffer } = memory;
  const table = new Uint8Array(buffer, DATA_AT, byteLength);
  homes.set(table, {
    memory,
    hashes: new Int32Array(buffer, HASHES_AT, 2 * CHUNK_KEYS),
    answers: new Uint8Array(buffer, ANSWERS_AT, CHUNK_KEYS),
  });
  return table;
}

/** A module's exports on the memory that a table owns, if it has one and the host agrees. */
export function ownKernel<Exports = { has: KeyProbe }>(
  binary: string,
  table: Uint8Array,
): Exports | undefined {
  return kernelOn<Exports>(homes.get(table)?.memory, binary) || undefined;
}

/**
 * Adds the current chunk to a table, or looks it up into `answers`, and returns the module's result.
 * Undefined if the caller must do it, because the kernel cannot or would be slower.
 */
function probeInKernel(
  binary: string,
  table: Uint8Array,
  count: number,
  adding: boolean,
  shape: number[],
): number | undefined {
  const home = homes.get(table);
  const memory = home ? home.memory : table.length <= COPIED_BYTES_PER_KEY * count && scratchMemory;
  const kernel = count >= MIN_KEYS && kernelOn<ProbeExports>(memory, binary);
  if (!kernel) return undefined;
  if (home) home.hashes.set(hashes);
  else keyBuffer.bytes.set(table);
  const result = kernel.probe(count, +adding, ...shape);
  if (home && !adding) answers.set(home.answers);
  if (!home && adding) table.set(keyBuffer.bytes.subarray(0, table.length));
  return result;
}

/** Looks the current chunk up into `answers`. False if the caller must do it, for some keys or all. */
export function lookUpInKernel(binary: string, table: Uint8Array, count: number, shape: number[]): boolean {
  return probeInKernel(binary, table, count, false, shape) === 0;
}

/** Adds the current chunk and returns the number of bits newly set; or undefined if the caller must do it. */
export function insertInKernel(
  binary: string,
  table: Uint8Array,
  count: number,
  shape: number[],
): number | undefined {
  // The kernel's writes are not atomic.
  return table.buffer instanceof ArrayBuffer ? probeInKernel(binary, table, count, true, shape) : undefined;
}
