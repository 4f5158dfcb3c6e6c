// Parses the words of a command line into arguments and options.
import { parseArgs } from 'node:util';
import { OPTIONS, type OptionName, type Options } from './command.js';
import { warn } from './io.js';

/** A command line. */
export interface Arguments {
  readonly positionals: string[];
  readonly options: Options;
  /** The names of the options that were given. */
  readonly names: OptionName[];
}

/** Parses `args`. If an option that takes one value is given two, this warns and uses the last. */
export function parseArguments(args: string[]): Arguments {
  const { values, positionals, tokens } = parseArgs({
    args,
    options: OPTIONS,
    allowPositionals: true,
    tokens: true,
  });
  const given = tokens.flatMap((token) => (token.kind === 'option' ? [token] : []));
  const names = Object.keys(values) as OptionName[];
  for (const name of names) {
    const value = values[name];
    if (typeof value === 'string' && given.some((token) => token.name === name && token.value !== value)) {
      warn(`--${name} takes one value, so only the last counts: ${JSON.stringify(value)}`);
    }
  }
  const columns = given
    .filter(({ name }) => name === 'column' || name === 'column-name')
    .map(({ name, value = '' }) => ({ text: value, isName: name === 'column-name' }));
  return { positionals, names, options: { ...values, columns } };
}
