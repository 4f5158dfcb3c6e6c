/** The reflected polynomial of zlib, PNG and Ethernet. */
const POLYNOMIAL = 0xedb88320;

let tables: Int32Array | undefined;

/** Eight tables of 256 entries: table `t` is the effect of a byte with `t` more bytes after it. */
function createTables(): Int32Array {
  const created = new Int32Array(8 * 256);
  for (let entry = 0; entry < created.length; entry++) {
    let crc = entry < 256 ? entry : created[entry - 256];
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? POLYNOMIAL : 0);
    created[entry] = crc;
  }
  return created;
}

/** The CRC-32 of `bytes`, continuing from the CRC of what came before them. */
export function crc32(bytes: Uint8Array, before = 0): number {
  tables ??= createTables();
  const table = tables;
  let crc = ~before;
  let at = 0;
  for (; at + 8 <= bytes.length; at += 8) {
    crc =
      table[1792 + ((crc ^ bytes[at]) & 255)] ^
      table[1536 + (((crc >>> 8) ^ bytes[at + 1]) & 255)] ^
      table[1280 + (((crc >>> 16) ^ bytes[at + 2]) & 255)] ^
      table[1024 + ((crc >>> 24) ^ bytes[at + 3])] ^
      table[768 + bytes[at + 4]] ^
      table[512 + bytes[at + 5]] ^
      table[256 + bytes[at + 6]] ^
      table[bytes[at + 7]];
  }
  for (; at < bytes.length; at++) crc = table[(crc ^ bytes[at]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}
