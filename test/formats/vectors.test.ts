import { describe, expect, test } from 'vitest';
import { makers, vectors } from './vectors.js';

test('there are vectors of all seven systems', () => {
  expect(new Set(vectors.map(({ system }) => system))).toEqual(new Set(Object.keys(makers)));
});

describe.each(vectors)('$name', ({ system, bytes, keys, probes, answers, open, rebuild }) => {
  test('holds every inserted key', () => {
    const filter = open();
    expect(filter.kind).toBe(system);
    expect(keys.filter((key) => !filter.mightContain(key))).toEqual([]);
    expect(filter.mightContainMany(keys).join('')).toBe('1'.repeat(keys.length));
  });

  test("answers each probe as the system's own code did", () => {
    const filter = open();
    expect(probes.map((key) => +filter.mightContain(key)).join('')).toBe(answers);
    expect(filter.mightContainMany(probes).join('')).toBe(answers);
    expect(filter.mightContainMany(probes.values()).join('')).toBe(answers);
  });

  test('is rebuilt from its keys byte for byte', () => {
    expect(rebuild().toBytes()).toEqual(bytes);
  });

  test("shares no memory with the caller's Buffer or with what toBytes gives", () => {
    const input = Buffer.concat([Buffer.alloc(3), bytes]).subarray(3);
    const filter = open(input);
    filter.toBytes().fill(0);
    expect(filter.toBytes()).toEqual(bytes);
    filter.addAll(probes.slice(0, 20));
    expect(input.equals(bytes)).toBe(true);
    input.fill(0);
    expect(filter.mightContainMany([...keys, ...probes.slice(0, 20)])).not.toContain(0);
  });
});
