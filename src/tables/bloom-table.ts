// The portable builds swap this file for its twin in stand-ins/.
import { BLOOM_BINARY } from '../kernel/binaries.js';
import {
  allocateTable,
  insertInKernel,
  type KeyProbe,
  lookUpInKernel,
  ownKernel,
} from '../kernel/probe-kernel.js';
import { hashes } from '../kernel/scratch.js';
import { PlainBloomTable } from './plain-bloom-table.js';

/** The classic layout, probed in the kernel wherever that is faster. */
export class BloomTable extends PlainBloomTable {
  readonly #kernel = ownKernel<{ has: KeyProbe; add: KeyProbe }>(BLOOM_BINARY, this.bytes);

  override has(slot: number): boolean {
    const kernel = this.#kernel;
    if (kernel === undefined) return super.has(slot);
    return kernel.has(hashes[slot], hashes[slot + 1], this.segments, this.cells, this.k) === 1;
  }

  override insert(slot: number): boolean {
    const kernel = this.#kernel;
    if (kernel === undefined) return super.insert(slot);
    return this.tally(kernel.add(hashes[slot], hashes[slot + 1], this.segments, this.cells, this.k));
  }

  override hasMany(count: number): void {
    if (!lookUpInKernel(BLOOM_BINARY, this.bytes, count, [this.segments, this.cells, this.k]))
      super.hasMany(count);
  }

  override insertMany(count: number): void {
    const fresh = insertInKernel(BLOOM_BINARY, this.bytes, count, [this.segments, this.cells, this.k]);
    if (fresh === undefined) super.insertMany(count);
    else this.tally(fresh);
  }

  protected override allocate(byteLength: number): Uint8Array {
    return allocateTable(byteLength);
  }
}
