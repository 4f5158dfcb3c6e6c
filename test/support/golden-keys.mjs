// The keys of the golden files. They are as fixed as the files, and this module runs on any runtime.

/** `user:0`, `user:1` and so on, then one key of each encoding. */
export function goldenMembers(count) {
  return [
    ...Array.from({ length: count }, (_, index) => `user:${index}`),
    ...['', 'naïve café', '日本語 😀', 'lone \ud800', 'long '.repeat(50)],
    ...[0, 42, -1, 2 ** 53, -(2 ** 63), 2 ** 64, 0.5, Number.NaN, Number.NEGATIVE_INFINITY],
    ...[7n, 2n ** 63n, 2n ** 64n, -(2n ** 70n)],
    ...[Uint8Array.of(0xff), Uint8Array.from({ length: 100 }, (_, index) => 255 - index)],
  ];
}

/** Keys that no golden filter holds. */
export function goldenProbes() {
  return Array.from({ length: 1000 }, (_, index) => `absent:${index}`);
}
