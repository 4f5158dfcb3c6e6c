import { publishChecked } from '../node/list/publish.js';
import { checkMinKeys, INTEGER_ADVICE, keysOf, parseKeyType, parseMinKeys } from './building.js';
import { type Command, SUCCESS } from './command.js';
import { formatBytes, formatCount, formatJSON, formatTable, parseRate } from './format.js';
import { INPUT_OPTIONS, Input } from './input/input.js';
import { STDOUT, write } from './io.js';

/** `might-contain publish`. */
export const publish: Command = {
  usage: 'publish <files...|-> -o <dir> --state <file>',
  summary: 'Publish a list that changes, for UpdatingFilter',
  arity: [1, Number.POSITIVE_INFINITY],
  options: ['output', 'state', 'exclude', 'error-rate', 'key-type', 'min-keys', 'json', ...INPUT_OPTIONS],
  async run(files, options) {
    const { output, state, exclude, 'error-rate': rate, hex, trim } = options;
    if (!output || output === '-') throw new Error('publish needs -o <directory>');
    if (!state) throw new Error('publish needs --state <file>, which it keeps between runs');
    if (exclude === '-' && files.includes('-'))
      throw new Error('The list and --exclude cannot both be standard input');
    const keyType = parseKeyType('publish', options);
    // An empty download is far likelier than an empty list.
    const minKeys = parseMinKeys(options, '1');
    const input = new Input(files, options, { integerAdvice: keyType ? undefined : INTEGER_ADVICE });
    const settings = {
      state,
      keyType,
      errorRate: rate === undefined ? undefined : parseRate('--error-rate', rate),
      exclude: exclude === undefined ? [] : keysOf(new Input([exclude], { hex, trim }, {})),
    };
    const result = await publishChecked(output, keysOf(input), settings, (count) =>
      checkMinKeys(input, output, minKeys, count, true),
    );
    const { changed, count, added, removed, layers, bytesWritten } = result;
    const what = layers > 0 ? `layer ${layers} over the base` : 'a new base';
    const rows = [
      ['list', `${output}, ${formatCount(count)} keys`],
      ['changes', `${formatCount(added)} added, ${formatCount(removed)} removed`],
      [
        'published',
        changed ? `${what}, ${formatBytes(bytesWritten)}` : 'nothing, since the list is as it was',
      ],
    ];
    write(STDOUT, options.json ? formatJSON({ directory: output, ...result }) : formatTable(rows));
    return SUCCESS;
  },
};
