// Vector constants are loaded from memory, because V8 rebuilds a literal each time round a loop.
// Every module writes its data to the same place in the memory that they share, so all of it is in this one list.

/** Parquet's eight salts. */
export const SALTS_AT = 0;

/** A swizzle that copies the low byte of each lane to all four of its bytes. */
export const SPREAD_AT = 32;

/** The number of the first bit in each byte of a lane. */
export const FIRST_BITS_AT = 48;

/** The bytes 1, 2, 4 ... 128, then zeros. */
export const POWERS_AT = 64;

/** The number of each lane. */
export const LANES_AT = 80;

/** The two multipliers of `scramble`, each in every lane. */
export const MULTIPLIERS_AT = 96;

/** Where the vectors above start. */
// biome-ignore format: a vector on each line
export const VECTORS = memory.data<u32>([
  0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
  0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31,
  0x00000000, 0x04040404, 0x08080808, 0x0c0c0c0c,
  0x18100800, 0x18100800, 0x18100800, 0x18100800,
  0x08040201, 0x80402010, 0, 0,
  0, 1, 2, 3,
  0x21f0aaad, 0x21f0aaad, 0x21f0aaad, 0x21f0aaad,
  0x735a2d97, 0x735a2d97, 0x735a2d97, 0x735a2d97,
]);
