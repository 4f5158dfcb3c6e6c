/** Every option of the CLI, in the form of `parseArgs`. */
export const OPTIONS = {
  output: { type: 'string', short: 'o' },
  kind: { type: 'string' },
  'error-rate': { type: 'string' },
  trim: { type: 'boolean' },
  json: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean' },
} as const;

/** The options as given. */
export type Options = {
  [Name in keyof typeof OPTIONS]?: (typeof OPTIONS)[Name]['type'] extends 'string' ? string : boolean;
};

/** The exit codes, which are grep's. */
export const SUCCESS = 0;
export const NO_MATCH = 1;
export const FAILURE = 2;

/** A subcommand. */
export interface Command {
  readonly usage: string;
  readonly summary: string;
  /** The least and the most arguments that it takes. */
  readonly arity: readonly [number, number];
  /** The options that it takes besides `--json`. */
  readonly options: readonly (keyof Options)[];
  /** Returns the exit code. */
  run(args: string[], options: Options): number | Promise<number>;
}
