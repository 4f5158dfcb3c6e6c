import { scramble, WORD_RANGE } from './arithmetic.js';

/**
 * The cell, of `cells` (at most 2^21), that probe number `probe` of a hash lands on.
 *
 * This is Kirsch-Mitzenmacher's `h1 + i * h2` with an odd step. It is scrambled before it is reduced,
 * because the plain progression gives small tables hundreds of times their rate. Part of the stored format.
 */
export function probeCell(low: number, high: number, probe: number, cells: number): number {
  return (((scramble((low + Math.imul(probe, high | 1)) | 0) >>> 0) * cells) / WORD_RANGE) | 0;
}

/** The segment, of `segments` (at most 2^21), that all the probes of a hash land in. */
export function probeSegment(high: number, segments: number): number {
  return (((high >>> 0) * segments) / WORD_RANGE) | 0;
}
