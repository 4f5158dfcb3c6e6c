import type { Measurements } from '../filter.js';
import { probeCell, probeSegment } from '../hashing/probes.js';
import { hashes } from '../kernel/scratch.js';
import {
  type BloomShape,
  bitTableBytes,
  bloomSaturationPoint,
  estimateKeys,
  segmentCells,
  segmentCount,
} from '../sizing/bloom.js';
import { BitTable, type Sharing } from './bit-table.js';

/** The classic layout: a key sets `k` bits anywhere in its segment. */
export class PlainBloomTable extends BitTable implements BloomShape {
  readonly m: number;
  readonly k: number;
  protected readonly segments: number;
  protected readonly cells: number;

  constructor(shape: BloomShape, capacity: number, sharing?: Sharing) {
    const { m, k } = shape;
    super(bitTableBytes(m), bloomSaturationPoint(shape, capacity), sharing);
    this.m = m;
    this.k = k | 0;
    this.segments = segmentCount(m) | 0;
    this.cells = segmentCells(m) | 0;
  }

  parameters(): number[] {
    return [this.m, this.k];
  }

  measure(): Measurements {
    const { m, k, setBits } = this;
    const fillRatio = Math.min(1, setBits / (this.segments * this.cells));
    return { count: estimateKeys(m, k, setBits), fillRatio, estimatedErrorRate: fillRatio ** k };
  }

  has(slot: number): boolean {
    const { bytes, cells, k } = this;
    const low = hashes[slot];
    const high = hashes[slot + 1];
    const segment = Math.imul(probeSegment(high, this.segments), cells >> 3);
    for (let probe = 0; probe < k; probe++) {
      const cell = probeCell(low, high, probe, cells);
      if ((bytes[(segment + (cell >> 3)) | 0] & (1 << (cell & 7))) === 0) return false;
    }
    return true;
  }

  insert(slot: number): boolean {
    const { bytes, cells, k } = this;
    const low = hashes[slot];
    const high = hashes[slot + 1];
    const segment = Math.imul(probeSegment(high, this.segments), cells >> 3);
    let fresh = 0;
    for (let probe = 0; probe < k; probe++) {
      const cell = probeCell(low, high, probe, cells);
      fresh = (fresh + this.setBit(bytes, (segment + (cell >> 3)) | 0, cell & 7)) | 0;
    }
    return this.tally(fresh);
  }
}
