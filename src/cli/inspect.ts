import { type Command, SUCCESS } from './command.js';
import { describeFilter, openFilterFile } from './filter-file.js';
import { STDOUT, write } from './io.js';

/** `might-contain inspect`. */
export const inspect: Command = {
  usage: 'inspect <file>',
  summary: 'Verify a filter file and describe it',
  arity: [1, 1],
  options: [],
  async run([file], { json }) {
    write(STDOUT, describeFilter(file, await openFilterFile(file), json));
    return SUCCESS;
  },
};
