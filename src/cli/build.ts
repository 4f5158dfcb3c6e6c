import { fstatSync, openSync, type Stats, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { isatty } from 'node:tty';
import {
  BinaryFuseFilter,
  BlockedBloomFilter,
  BloomFilter,
  CountingBloomFilter,
  CuckooFilter,
  type Keys,
  QuotientFilter,
  type ReadonlyMembershipFilter,
  ScalableBloomFilter,
} from '../index.js';
import { saveFilter } from '../node/save.js';
import { type Command, SUCCESS } from './command.js';
import { describeFilter } from './filter-file.js';
import { formatCount, parseRate } from './format.js';
import { complain, STDIN, STDOUT, write } from './io.js';
import { KeyReader } from './key-reader.js';
import { Progress } from './progress.js';

/** The kinds that can be made from a list. An expiring filter would forget it. */
export const BUILDERS = new Map<string, { from(keys: Keys, errorRate?: number): ReadonlyMembershipFilter }>([
  ['bloom', BloomFilter],
  ['blocked-bloom', BlockedBloomFilter],
  ['counting-bloom', CountingBloomFilter],
  ['scalable-bloom', ScalableBloomFilter],
  ['cuckoo', CuckooFilter],
  ['quotient', QuotientFilter],
  ['binary-fuse', BinaryFuseFilter],
]);

/** Finds the common slips before the keys are read, since a pipe gives them only once. */
function checkOutput(output: string, input: Stats): void {
  statSync(dirname(output));
  const old = statSync(output, { throwIfNoEntry: false });
  if (old?.isFile() && old.dev === input.dev && old.ino === input.ino) {
    throw new Error(`${output} is the keys file, which the filter would replace. Give -o another path`);
  }
}

function* keysOf(reader: KeyReader, progress: Progress): Generator<string> {
  for (const batch of reader.batches()) {
    progress.update(reader);
    yield* batch;
  }
  progress.show(`Building a filter of ${formatCount(reader.keysRead)} keys`);
}

/** `might-contain build`. */
export const build: Command = {
  usage: 'build <keys file|-> -o <file>',
  summary: 'Build a filter from a UTF-8 list with one key a line',
  arity: [1, 1],
  options: ['output', 'kind', 'error-rate', 'trim'],
  async run([input], { output, kind = 'bloom', 'error-rate': rate, trim = false, json }) {
    if (!output || output === '-') throw new Error('build needs a file to write to: add -o <file>');
    const builder = BUILDERS.get(kind);
    if (!builder) {
      throw new Error(
        `--kind must be one of ${[...BUILDERS.keys()].join(', ')}, got ${JSON.stringify(kind)}`,
      );
    }
    const errorRate = rate === undefined ? undefined : parseRate('--error-rate', rate);
    const [descriptor, name] = input === '-' ? [STDIN, 'standard input'] : [openSync(input, 'r'), input];
    const stats = fstatSync(descriptor);
    if (stats.isDirectory()) throw new Error(`${name} is a directory. Give a file with one key a line`);
    checkOutput(output, stats);

    const reader = new KeyReader(descriptor, name, trim);
    const progress = new Progress(stats.isFile() ? stats.size : 0, !isatty(descriptor));
    let filter: ReadonlyMembershipFilter;
    try {
      filter = builder.from(keysOf(reader, progress), errorRate);
      await saveFilter(output, filter);
    } finally {
      progress.clear();
    }
    reader.warnOfPadding();
    if (reader.keysRead === 0) complain(`warning: ${name} has no keys, so the filter holds nothing`);
    write(STDOUT, describeFilter(output, filter, json));
    return SUCCESS;
  },
};
