// Where a filter's bits are on the server. Part of the stored layout, which docs/redis-layouts.md specifies.
import { isIntegerIn } from '../../arguments.js';
import { probeCell, probeSegment } from '../../layouts/classic.js';
import { isBloomShape, segmentCount } from '../../sizing/bloom.js';
import type { Identity } from '../manifest.js';

/** The dimensions of a sharded table. A key probes one segment of one shard. */
export interface Layout {
  readonly shards: number;
  /** In each shard. */
  readonly segments: number;
  /** The bits in each segment: a multiple of 8, at most 2^21. */
  readonly cells: number;
  readonly k: number;
}

/** What a filter was asked for. */
export interface Request extends Identity {
  readonly capacity: number;
  readonly errorRate: number;
}

/** Everything about a sharded filter but its bits. */
export interface ShardedManifest extends Request, Layout {
  /** Random. It tells this filter's shards from those of another that had the same name. */
  readonly id: number;
  /** False until every shard has been allocated. After that, a missing shard is a lost one. */
  readonly ready: boolean;
}

/** With `MAX_SHARDS`, the most that `probeSegment` picks from exactly. */
const MAX_SEGMENTS = 128;

/** One for each cluster slot. With 64 segments in each, that is half of what `probeSegment` picks from exactly. */
export const MAX_SHARDS = 16384;

/** Whether the fields that every manifest of a sharded table has are sound, but for its id. */
export function hasValidShape(manifest: ShardedManifest): boolean {
  const { shards, segments, cells, errorRate } = manifest;
  return (
    typeof manifest.ready === 'boolean' &&
    isIntegerIn(manifest.capacity, 1) &&
    typeof errorRate === 'number' &&
    errorRate > 0 &&
    errorRate < 1 &&
    isIntegerIn(manifest.seed, 0) &&
    typeof manifest.hasher === 'string' &&
    isIntegerIn(manifest.hasherCheck, 0) &&
    isIntegerIn(shards, 1, MAX_SHARDS) &&
    isIntegerIn(segments, 1, MAX_SEGMENTS) &&
    isBloomShape(cells, manifest.k) &&
    cells % 8 === 0 &&
    segmentCount(cells) === 1 &&
    (manifest.keyType === undefined || manifest.keyType === 'string')
  );
}

/** The bytes of one shard's table. */
export function tableBytes({ segments, cells }: Layout): number {
  return (segments * cells) / 8;
}

/** The shard that a hash lands in. */
export function shardOf(high: number, { shards, segments }: Layout): number {
  return (probeSegment(high, shards * segments) / segments) | 0;
}

/** The offset in its shard's table of the segment that a hash lands in. */
export function segmentOffset(high: number, { shards, segments, cells }: Layout): number {
  // One draw over all segments picks both shard and segment. Two draws from `high` would be correlated.
  return (probeSegment(high, shards * segments) % segments) * cells;
}

/** The bits of the keys whose numbers are `picked`, `k` for each, in a table that starts at `firstBit`. */
export function offsetsOf(hashes: Int32Array, picked: number[], layout: Layout, firstBit: number): string[] {
  const { k, cells } = layout;
  const offsets: string[] = [];
  for (const index of picked) {
    const low = hashes[2 * index];
    const high = hashes[2 * index + 1];
    const start = firstBit + segmentOffset(high, layout);
    for (let probe = 0; probe < k; probe++) offsets.push(`${start + probeCell(low, high, probe, cells)}`);
  }
  return offsets;
}
