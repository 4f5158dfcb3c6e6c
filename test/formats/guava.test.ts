import { expect, test } from 'vitest';
import { GuavaFilter } from '../../src/formats/index.js';
import { edited, vectorNamed, vectorsOf } from './vectors.js';

test.each(vectorsOf('guava'))('$name reports its strategy', ({ open, params }) => {
  expect(open().strategy).toBe(params.strategy);
});

test.each([
  [(view) => view.setUint8(0, 2), /strategy 2 is unknown/],
  [(view) => view.setUint8(1, 0), /hash count is 0/],
  [(view) => view.setInt32(2, -1), /table of -8 bytes/],
  [(view) => view.setInt32(2, 2 ** 31 - 1), /17179869176 bytes, but 360 follow/],
  [(view) => view.setUint16(0, 0xaced), /Java serialization is not supported/],
])('refuses a bad header: %#', (edit, message) => {
  const { bytes } = vectorNamed('guava/mitz64-string');
  expect(() => GuavaFilter.fromBytes(edited(bytes, edit))).toThrow(message);
});

test('the hash count is an unsigned byte', () => {
  expect(GuavaFilter.fromBytes(GuavaFilter.create(10, 0.01, { hashCount: 200 }).toBytes()).hashCount).toBe(
    200,
  );
  expect(() => GuavaFilter.create(10, 1e-100)).toThrow(/hashCount for errorRate 1e-100/);
});

test('sizing takes 0 keys as 1, defaults to 3%, and refuses what cannot be built', () => {
  expect(GuavaFilter.create(0).toBytes()).toEqual(GuavaFilter.create(1, 0.03).toBytes());
  expect(() => GuavaFilter.create(-1)).toThrow(RangeError);
  expect(() => GuavaFilter.create(1, 1)).toThrow(RangeError);
  expect(() => GuavaFilter.create(1e12)).toThrow(/2 GiB/);
  expect(() => GuavaFilter.create(1, 0.1, { strategy: 'MITZ' })).toThrow(RangeError);
});

test('unpaired surrogates set the bits that they do in Java', () => {
  // Written by Guava 31.1 on OpenJDK 17, with stringFunnel(UTF_8).
  const written =
    'AQoAAAAXEABAAgAABAEAAAAAAAAAAABAAAAAAAAAAAABAAAAQAAAAAAAACAAAAAAAAEAEAAAAAAAAEAABAAAAAAAAAAASAAAAAAAAAAAAAAAAAAAAQAABAAAABQAgAAgAAAAAABAAAAAgAAAAAAIBAAAAAAAAQQAAAAAAAAEAAAQAAAAAAAAAAAAQAAAAAAAAAACAAAAEABEAABABAAAACAAAAAAAAAAAAAAAAAABAAAQAAAAAAAAAAEAAAIAA==';
  const filter = GuavaFilter.create(100, 0.001);
  filter.addAll(['\ud83d', 'a\udc00b', '\ude00\ud83d', 'x\ud83d\ud83d\ude00', '']);
  expect(Buffer.from(filter.toBytes()).toString('base64')).toBe(written);
});
