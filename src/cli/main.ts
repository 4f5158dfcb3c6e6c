#!/usr/bin/env node
import { createRequire } from 'node:module';
import { parseArgs } from 'node:util';
import { BUILDERS, build } from './build.js';
import { type Command, FAILURE, OPTIONS, type Options, SUCCESS } from './command.js';
import { formatTable } from './format.js';
import { inspect } from './inspect.js';
import { complain, STDERR, STDOUT, write } from './io.js';
import { query } from './query.js';
import { size } from './size.js';

const COMMANDS = new Map<string, Command>(Object.entries({ size, build, query, inspect }));

const HELP = `Usage: might-contain <command> [options]

Commands:
${formatTable([...COMMANDS.values()].map(({ usage, summary }) => [`  ${usage}`, summary]))}
Options:
  -o, --output <file>  build: the file to write, which is replaced atomically
  --kind <kind>        build: the kind of filter (default bloom)
  --error-rate <p>     build: the most false positives, as 0.001 or 0.1% (default 1%)
  --trim               build, query: drop the white space around each key
  --json               Print JSON
  -h, --help           Print this help
  --version            Print the version

Kinds: ${[...BUILDERS.keys()].join(', ')}

Exit code: 0 on success, 1 if query found no key that might be present, 2 on an error.
`;

async function main(): Promise<number> {
  const { values, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  const [name, ...args] = positionals;
  if (values.help || name === 'help') {
    write(STDOUT, HELP);
    return SUCCESS;
  }
  if (values.version) {
    write(STDOUT, `${createRequire(import.meta.url)('../package.json').version}\n`);
    return SUCCESS;
  }
  if (name === undefined) {
    write(STDERR, HELP);
    return FAILURE;
  }
  const command = COMMANDS.get(name);
  if (!command)
    throw new Error(`Unknown command ${JSON.stringify(name)}. Use ${[...COMMANDS.keys()].join(', ')}`);
  const usage = `Usage: might-contain ${command.usage}`;
  for (const option of Object.keys(values) as (keyof Options)[]) {
    if (option !== 'json' && !command.options.includes(option)) {
      throw new Error(`${name} has no --${option} option. ${usage}`);
    }
  }
  if (args.length < command.arity[0]) throw new Error(`Too few arguments. ${usage}`);
  if (args.length > command.arity[1]) throw new Error(`Too many arguments. ${usage}`);
  return command.run(args, values);
}

main().then(
  (code) => {
    process.exitCode = code;
  },
  (error: Error) => {
    process.exitCode = FAILURE;
    complain(error.message);
  },
);
