import { ANSWERS_AT, CHUNK_KEYS, DATA_AT, HASHES_AT } from './layout.js';
import { answers, hashes, keyBuffer, scratchMemory } from './scratch.js';
import { createMemory, instantiate, type KernelMemory } from './webassembly.js';

/** What each probe module in ./assembly exports. The numbers are a count of keys, then the table's shape. */
interface ProbeExports {
  insert(count: number, ...shape: number[]): number;
  lookUp(count: number, ...shape: number[]): void;
}

/** A memory with the probe module running on it. */
interface Site {
  readonly memory: KernelMemory;
  exports?: ProbeExports;
}

/** A table this large gets a memory of its own, whose 64 KiB pages then waste little. */
const OWN_MEMORY_BYTES = 131072;

/** Each memory reserves gigabytes of address space, and a process gets about 13,000. Leave most to others. */
const MAX_OWN_MEMORIES = 1000;

/** A smaller table is copied to the shared memory and back if it has at most this many bytes for each key. */
const COPIED_BYTES_PER_KEY = 128;

let ownMemories = 0;
let collector: FinalizationRegistry<undefined> | undefined;

/** Runs one kind of table's batch probes in WebAssembly, which can reach only tables inside its memory. */
export class ProbeKernel {
  private readonly binary: string;
  private readonly sites = new WeakMap<Uint8Array, Site>();
  private scratchSite: Site | undefined;

  constructor(binary: string) {
    this.binary = binary;
  }

  /** A zeroed table: inside a memory of its own if it is large and the host agrees, else a plain array. */
  allocate(byteLength: number): Uint8Array {
    const wanted = scratchMemory && byteLength >= OWN_MEMORY_BYTES && ownMemories < MAX_OWN_MEMORIES;
    const memory = wanted && createMemory(DATA_AT + byteLength);
    if (!memory) return new Uint8Array(byteLength);
    ownMemories++;
    collector ??= new FinalizationRegistry(() => ownMemories--);
    collector.register(memory, undefined);
    const table = new Uint8Array(memory.buffer, DATA_AT, byteLength);
    this.sites.set(table, { memory });
    return table;
  }

  /** Adds the current chunk, and returns the bits newly set; or undefined if the caller must do it. */
  insert(table: Uint8Array, count: number, ...shape: number[]): number | undefined {
    const site = this.enter(table, count);
    const fresh = site?.exports?.insert(count, ...shape);
    if (site && site === this.scratchSite) table.set(keyBuffer.bytes.subarray(0, table.length));
    return fresh;
  }

  /** Looks the current chunk up, into `answers`. False if the caller must do it. */
  lookUp(table: Uint8Array, count: number, ...shape: number[]): boolean {
    const site = this.enter(table, count);
    if (!site?.exports) return false;
    site.exports.lookUp(count, ...shape);
    if (site !== this.scratchSite) answers.set(new Uint8Array(site.memory.buffer, ANSWERS_AT, count));
    return true;
  }

  /** Brings the table and the chunk's hashes into one memory, if that costs less than it saves. */
  private enter(table: Uint8Array, count: number): Site | undefined {
    if (!scratchMemory || count < CHUNK_KEYS / 64) return undefined;
    let site = this.sites.get(table);
    if (site) {
      new Int32Array(site.memory.buffer, HASHES_AT).set(hashes.subarray(0, 2 * count));
    } else if (table.length <= COPIED_BYTES_PER_KEY * count) {
      keyBuffer.bytes.set(table);
      this.scratchSite ??= { memory: scratchMemory };
      site = this.scratchSite;
    } else {
      return undefined;
    }
    site.exports ??= instantiate<ProbeExports>(this.binary, site.memory);
    return site;
  }
}
