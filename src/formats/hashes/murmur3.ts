// The only file of the formats that imports a package. The package does not declare itself free of side
// effects, so the build keeps this file in a chunk of its own, which bundlers drop unless Guava is used.
import murmurHash3 from 'murmurhash3js-revisited';

/** The standard MurmurHash3 x64 128 of the first `length` bytes of `key`: 32 hex digits, `h1` then `h2`. */
export function murmur3Digits(key: DataView, length: number): string {
  return murmurHash3.x64.hash128(new Uint8Array(key.buffer, key.byteOffset, length));
}
