import { fstatSync } from 'node:fs';
import { isatty } from 'node:tty';
import type { ReadonlyMembershipFilter } from '../filter.js';
import { type Command, NO_MATCH, SUCCESS } from './command.js';
import { openFilterFile } from './filter-file.js';
import { STDIN, STDOUT, write } from './io.js';
import { KeyReader } from './key-reader.js';
import { Progress } from './progress.js';

function* batchesOnStdin(trim: boolean): Generator<string[]> {
  const reader = new KeyReader(STDIN, 'standard input', trim);
  const input = fstatSync(STDIN);
  // Only when the answers go to a file: on a terminal, or through a pipe to one, they would mix with it.
  const progress = new Progress(
    input.isFile() ? input.size : 0,
    !isatty(STDIN) && fstatSync(STDOUT).isFile(),
  );
  try {
    for (const batch of reader.batches()) {
      progress.update(reader);
      yield batch;
    }
  } finally {
    progress.clear();
  }
  reader.warnOfPadding();
}

/** Prints the answers as they come, and returns whether any key might be present. */
function answer(filter: ReadonlyMembershipFilter, batches: Iterable<string[]>, json: boolean): boolean {
  let matched = false;
  let separator = '';
  if (json) write(STDOUT, '[');
  for (const keys of batches) {
    const answers = filter.mightContainMany(keys);
    matched ||= answers.includes(1);
    let text = '';
    for (let index = 0; index < keys.length; index++) {
      if (json) {
        text += `${separator}\n  ${JSON.stringify({ key: keys[index], mightContain: answers[index] === 1 })}`;
        separator = ',';
      } else if (answers[index]) {
        text += `${keys[index]}\n`;
      }
    }
    if (!write(STDOUT, text)) break;
  }
  if (json) write(STDOUT, '\n]\n');
  return matched;
}

/** `might-contain query`. */
export const query: Command = {
  usage: 'query <file> [keys...]',
  summary: 'Print the keys that might be present; with none given, read stdin',
  arity: [1, Number.POSITIVE_INFINITY],
  options: ['trim'],
  async run([file, ...keys], { trim = false, json = false }) {
    const filter = await openFilterFile(file);
    const batches = keys.length === 0 ? batchesOnStdin(trim) : [trim ? keys.map((key) => key.trim()) : keys];
    return answer(filter, batches, json) ? SUCCESS : NO_MATCH;
  },
};
