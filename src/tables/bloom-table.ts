import { probeCell, probeSegment } from '../hashing/probes.js';
import { BLOOM_BINARY } from '../kernel/binaries.js';
import { CHUNK_KEYS } from '../kernel/layout.js';
import { ProbeKernel } from '../kernel/probe-kernel.js';
import { answers, hashes } from '../kernel/scratch.js';
import { type BloomShape, bitTableBytes, segmentCells, segmentCount } from '../sizing/bloom.js';
import { BitTable } from './bit-table.js';

const kernel = /* @__PURE__ */ new ProbeKernel(BLOOM_BINARY);

/** The classic layout: a key sets `k` bits anywhere in its segment. */
export class BloomTable extends BitTable implements BloomShape {
  readonly m: number;
  readonly k: number;
  private readonly segments: number;
  private readonly cells: number;

  constructor({ m, k }: BloomShape, sharedBytes?: Uint8Array) {
    super(sharedBytes ?? kernel.allocate(bitTableBytes(m)), sharedBytes !== undefined);
    this.m = m;
    this.k = k | 0;
    this.segments = segmentCount(m) | 0;
    this.cells = segmentCells(m) | 0;
  }

  /** The share of the bits in use that are set. */
  get density(): number {
    return Math.min(1, this.setBits / (this.segments * this.cells));
  }

  has(slot: number): boolean {
    const { bytes, cells, k } = this;
    const low = hashes[slot];
    const high = hashes[slot + 1];
    const segment = probeSegment(high, this.segments) * (cells >> 3);
    for (let probe = 0; probe < k; probe++) {
      const cell = probeCell(low, high, probe, cells);
      if ((bytes[segment + (cell >> 3)] & (1 << (cell & 7))) === 0) return false;
    }
    return true;
  }

  insert(slot: number): boolean {
    const { cells, k } = this;
    const low = hashes[slot];
    const high = hashes[slot + 1];
    const segment = probeSegment(high, this.segments) * (cells >> 3);
    let fresh = 0;
    for (let probe = 0; probe < k; probe++) {
      const cell = probeCell(low, high, probe, cells);
      fresh += this.set(segment + (cell >> 3), cell & 7);
    }
    return this.count(fresh);
  }

  hasMany(count: number): void {
    if (kernel.lookUp(this.bytes, count, this.segments, this.cells, this.k)) return;
    for (let index = 0; index < count; index++) answers[index] = +this.has(2 * index);
  }

  insertMany(count: number): void {
    // The kernel's writes are not atomic.
    const fresh = this.shared
      ? undefined
      : kernel.insert(this.bytes, count, this.segments, this.cells, this.k);
    if (fresh !== undefined) this.count(fresh);
    else for (let index = 0; index < count; index++) this.insert(2 * index);
  }
}

let foundSoFar: Uint8Array | undefined;

/** Looks the current chunk up in several tables, and writes to `answers` whether any has each key. */
export function lookUpInAny(tables: readonly BloomTable[], count: number): void {
  foundSoFar ??= new Uint8Array(CHUNK_KEYS);
  const found = foundSoFar.fill(0, 0, count);
  for (const table of tables) {
    table.hasMany(count);
    for (let index = 0; index < count; index++) found[index] |= answers[index];
  }
  answers.set(found.subarray(0, count));
}
