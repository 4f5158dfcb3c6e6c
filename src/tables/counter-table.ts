import { probeCell, probeSegment } from '../hashing/probes.js';
import { hashes } from '../kernel/scratch.js';
import { type BloomShape, bitTableBytes, segmentCells, segmentCount } from '../sizing/bloom.js';

/** A counter that reaches this has lost count, so it never moves again. Distinct keys get one there once in 10^15. */
const SATURATED = 15;

/** The bytes that hold `m` counters. */
export function counterTableBytes(m: number): number {
  return 4 * bitTableBytes(m);
}

/** The classic layout with a 4-bit counter for each bit, the even one in the low half of its byte. */
export class CounterTable implements BloomShape {
  readonly m: number;
  readonly k: number;
  readonly bytes: Uint8Array;
  /** The counters that are not zero. */
  inUse = 0;
  private readonly segments: number;
  private readonly cells: number;

  constructor({ m, k }: BloomShape) {
    this.m = m;
    this.k = k | 0;
    this.bytes = new Uint8Array(counterTableBytes(m));
    this.segments = segmentCount(m) | 0;
    this.cells = segmentCells(m) | 0;
  }

  /** The least of the counters of the hash at `hashes[slot]`. */
  minimum(slot: number): number {
    const { bytes, cells, k } = this;
    const low = hashes[slot];
    const high = hashes[slot + 1];
    const segment = probeSegment(high, this.segments) * (cells >> 1);
    let least = SATURATED;
    for (let probe = 0; probe < k; probe++) {
      const cell = probeCell(low, high, probe, cells);
      const counter = (bytes[segment + (cell >> 1)] >> (4 * (cell & 1))) & 15;
      if (counter === 0) return 0;
      // The lesser of the two, without a branch to mispredict.
      least += (counter - least) & ((counter - least) >> 31);
    }
    return least;
  }

  /** Moves each counter of the hash at `hashes[slot]` by `step`, 1 or -1. True if any was zero. */
  step(slot: number, step: number): boolean {
    const { bytes, cells, k } = this;
    const low = hashes[slot];
    const high = hashes[slot + 1];
    const segment = probeSegment(high, this.segments) * (cells >> 1);
    let change = 0;
    for (let probe = 0; probe < k; probe++) {
      const cell = probeCell(low, high, probe, cells);
      const at = segment + (cell >> 1);
      const shift = 4 * (cell & 1);
      const before = (bytes[at] >> shift) & 15;
      const after = before + step;
      // Below zero is reached only by deleting a false positive that probes one counter twice.
      if (before === SATURATED || after < 0) continue;
      bytes[at] += step << shift;
      change += ((before - 1) >>> 31) - ((after - 1) >>> 31);
    }
    this.inUse += change;
    return change > 0;
  }

  /** Counts the counters in use, after the bytes were filled in from outside. */
  recount(): void {
    const { bytes } = this;
    let inUse = 0;
    for (let at = 0; at < bytes.length; at++)
      inUse += (((bytes[at] & 15) + 15) >> 4) + ((bytes[at] + 240) >> 8);
    this.inUse = inUse;
  }
}
