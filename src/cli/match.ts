import type { Command, Options } from './command.js';
import { Input } from './input/input.js';
import { INPUT_OPTIONS, readingOf, withoutTableOptions } from './input/reading.js';
import { warn } from './io.js';
import { KeySet } from './key-set.js';
import { Selection } from './selection.js';

/** The options that the list and the records are each read with. Those for a table go to whichever is one. */
function optionsOfBoth(options: Options): [list: Options, records: Options] {
  const { 'list-column': listColumns = [], 'list-field': field, 'keep-missing': keepMissing } = options;
  const isListTable = listColumns.length > 0;
  const isTable = !!options.columns?.length || !!options['all-columns'];
  const records = isListTable && !isTable ? withoutTableOptions(options) : options;
  const { parts } = readingOf(records);
  let list: Options = {
    ...options,
    'keep-missing': false,
    'skip-missing': keepMissing || options['skip-missing'],
  };
  // A plain list has no keys of several parts, so for those it is read as the records are.
  if (!isListTable && !field && parts !== 1) return [list, records];

  const columns = listColumns.map((text) => ({ text }));
  list = { ...list, columns, field, 'all-columns': false };
  if (!isListTable) list = withoutTableOptions(list);
  // A column with a name has a header, so the option is meant for the other table.
  else if (isTable && readingOf({ columns }).table?.columns.some(({ position }) => !position))
    list['no-header'] = false;
  const listParts = readingOf(list, '--list-').parts;
  if (parts !== undefined && listParts !== parts) {
    throw new Error(
      `The keys have different numbers of parts: ${listParts} in the list, and ${parts} in the records. Give --list-column or --list-field as often as --column or --field`,
    );
  }
  return [list, records];
}

/** `might-contain match`. */
export const match: Command = {
  usage: 'match <list> [files...]',
  summary: 'Print the records whose key is in a list',
  arity: [1, Number.POSITIVE_INFINITY],
  options: ['invert', 'count', 'list-column', 'list-field', 'keep-missing', ...INPUT_OPTIONS],
  async run([path, ...files], options) {
    const { invert, count } = options;
    if (path === '-' && (files.length === 0 || files.includes('-'))) {
      throw new Error('The list and the records cannot both be standard input');
    }
    const [listOptions, recordOptions] = optionsOfBoth(options);
    const list = new Input([path], listOptions, { optionPrefix: '--list-' });
    const input = new Input(files, recordOptions, { prints: count ? 'answers' : 'records' });
    list.checkNotOutput();
    const listed = new KeySet();
    for await (const { keys } of list) listed.addMany(keys);
    if (listed.size === 0) warn(`${list.name} has no keys, so nothing is in the list`);
    const selection = new Selection(input, { invert, count });
    await selection.print(({ keys }) => listed.hasMany(keys));
    selection.summarize();
    return selection.exitCode;
  },
};
