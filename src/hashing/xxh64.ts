// XXH64 in 32-bit halves, for hosts without WebAssembly and for keys too long for the kernel.
import { carry, productHigh, WORD_RANGE } from './arithmetic.js';

// The five xxHash primes.
const P1_LOW = 0x85ebca87 | 0;
const P1_HIGH = 0x9e3779b1 | 0;
const P2_LOW = 0x27d4eb4f;
const P2_HIGH = 0xc2b2ae3d | 0;
const P3_LOW = 0x9e3779f9 | 0;
const P3_HIGH = 0x165667b1;
const P4_LOW = 0xc2b2ae63 | 0;
const P4_HIGH = 0x85ebca77 | 0;
const P5_LOW = 0x165667c5;
const P5_HIGH = 0x27d4eb2f;

// 64-bit registers, low word first: the four lanes at 0 to 7, then the hash and a temporary.
const registers = /* @__PURE__ */ new Int32Array(12);
const HASH = 8;
const TEMPORARY = 10;

function assign(register: number, low: number, high: number): void {
  registers[register] = low;
  registers[register + 1] = high;
}

function add(register: number, low: number, high: number): void {
  const before = registers[register];
  assign(register, before + low, registers[register + 1] + high + carry(before, low));
}

function assignProduct(register: number, low: number, high: number, byLow: number, byHigh: number): void {
  assign(register, Math.imul(low, byLow), productHigh(low, high, byLow, byHigh));
}

/** One word of a left rotation by 1 to 31 bits: `word` moves up, and `other` fills in. */
function rotated(word: number, other: number, bits: number): number {
  return (word << bits) | (other >>> (32 - bits));
}

/** register = rotl(register + input * P2, 31) * P1 */
function round(register: number, inputLow: number, inputHigh: number): void {
  const before = registers[register];
  const product = Math.imul(inputLow, P2_LOW);
  const low = (before + product) | 0;
  const high =
    (registers[register + 1] + productHigh(inputLow, inputHigh, P2_LOW, P2_HIGH) + carry(before, product)) |
    0;
  assignProduct(register, rotated(low, high, 31), rotated(high, low, 31), P1_LOW, P1_HIGH);
}

/** hash = rotl(hash ^ temporary, bits) * prime */
function absorb(bits: number, primeLow: number, primeHigh: number): void {
  const low = registers[HASH] ^ registers[TEMPORARY];
  const high = registers[HASH + 1] ^ registers[TEMPORARY + 1];
  if (bits === 0) assignProduct(HASH, low, high, primeLow, primeHigh);
  else assignProduct(HASH, rotated(low, high, bits), rotated(high, low, bits), primeLow, primeHigh);
}

/** hash = rotl(hash ^ round(0, word), bits) * P1 + P4 */
function absorbWord(low: number, high: number, bits: number): void {
  assign(TEMPORARY, 0, 0);
  round(TEMPORARY, low, high);
  absorb(bits, P1_LOW, P1_HIGH);
  add(HASH, P4_LOW, P4_HIGH);
}

/** Hashes the 32-byte stripes from `start` to `end`, into a hash register that holds the seed. */
function hashStripes(view: DataView, start: number, end: number): void {
  for (let lane = 0; lane < 8; lane += 2) assign(lane, registers[HASH], registers[HASH + 1]);
  add(0, P1_LOW, P1_HIGH);
  add(0, P2_LOW, P2_HIGH);
  add(2, P2_LOW, P2_HIGH);
  add(6, -P1_LOW, ~P1_HIGH);
  for (let at = start; at < end; at += 8) {
    round(((at - start) >> 2) & 6, view.getInt32(at, true), view.getInt32(at + 4, true));
  }
  assign(HASH, 0, 0);
  for (let lane = 0; lane < 8; lane += 2) {
    // The lanes turn by 1, 7, 12 and 18 bits.
    const bits = (0x120c0701 >>> (4 * lane)) & 0xff;
    const low = registers[lane];
    const high = registers[lane + 1];
    add(HASH, rotated(low, high, bits), rotated(high, low, bits));
  }
  for (let lane = 0; lane < 8; lane += 2) absorbWord(registers[lane], registers[lane + 1], 0);
}

/** Writes the XXH64 of `view` from `start` to `end` to `out[slot]` (low word) and `out[slot + 1]`. */
export function xxh64(
  view: DataView,
  start: number,
  end: number,
  seed: number,
  out: Int32Array,
  slot: number,
): void {
  let at = start + ((end - start) & ~31);
  assign(HASH, seed, seed / WORD_RANGE);
  if (at > start) hashStripes(view, start, at);
  else add(HASH, P5_LOW, P5_HIGH);
  add(HASH, end - start, 0);

  for (; at + 8 <= end; at += 8) absorbWord(view.getInt32(at, true), view.getInt32(at + 4, true), 27);
  if (at + 4 <= end) {
    assignProduct(TEMPORARY, view.getInt32(at, true), 0, P1_LOW, P1_HIGH);
    absorb(23, P2_LOW, P2_HIGH);
    add(HASH, P3_LOW, P3_HIGH);
    at += 4;
  }
  for (; at < end; at++) {
    assignProduct(TEMPORARY, view.getUint8(at), 0, P5_LOW, P5_HIGH);
    absorb(11, P1_LOW, P1_HIGH);
  }

  let high = registers[HASH + 1];
  assignProduct(HASH, registers[HASH] ^ (high >>> 1), high, P2_LOW, P2_HIGH);
  high = registers[HASH + 1];
  const low = registers[HASH];
  assignProduct(HASH, low ^ rotated(high, low, 3), high ^ (high >>> 29), P3_LOW, P3_HIGH);
  out[slot] = registers[HASH] ^ registers[HASH + 1];
  out[slot + 1] = registers[HASH + 1];
}
