// Running Lua on the server. Users' text reaches a script only as keys and arguments.
import { type Connection, isForbidden, SCRIPT_KEY_AT, says } from './connection.js';

/** A script up to this length always goes whole to a send function, whose errors may not reveal a missing script. */
const SHORT_SCRIPT = 2048;

/** Defines `whole`, for a number that is an argument of a command. Redis 7.2.0 to 7.2.4 would write `1e+9`. */
export const WHOLE = "local function whole(number) return string.format('%.0f', number) end";

/** The command that runs a script on keys of one slot. */
export function scriptCommand(script: string, keys: string[], args: readonly (string | number)[]): string[] {
  return ['eval', script, `${keys.length}`].concat(keys, args.map(String));
}

/** Runs a script on one key, which it knows as `KEYS[1]`. */
export function runScript(
  connection: Connection,
  script: string,
  key: string,
  ...args: (string | number)[]
): Promise<unknown> {
  return connection(scriptCommand(script, [key], args), SCRIPT_KEY_AT);
}

/** A script on one key that runs often, and so is called by its digest. That spares the server hashing its text. */
export class CachedScript {
  readonly #connection: Connection;
  readonly #source: string;
  /** Undefined while the script must be sent whole. */
  #digest: string | undefined;
  #digesting: Promise<void> | undefined;

  constructor(connection: Connection, source: string) {
    this.#connection = connection;
    this.#source = source;
    if (connection.sockets || source.length > SHORT_SCRIPT) this.#digesting = this.#findDigest();
  }

  /** The command for a server that has run the script before. */
  command(key: string, args: string[], digest = this.#digest): string[] {
    return [digest ? 'evalsha' : 'eval', digest || this.#source, '1', key].concat(args);
  }

  /** Runs the script, and sends its text to a server that lacks it. */
  async run(key: string, args: string[]): Promise<unknown> {
    if (this.#digesting) await this.#digesting;
    const digest = this.#digest;
    try {
      return await this.#connection(this.command(key, args), SCRIPT_KEY_AT);
    } catch (error) {
      // valkey-glide says `NoScriptError`.
      if (!digest || !(isForbidden(error) || says(error, /NOSCRIPT|No matching script/i))) throw error;
      const reply = await this.#connection(this.command(key, args, ''), SCRIPT_KEY_AT);
      // An ACL may allow `EVAL` alone.
      if (isForbidden(error)) this.#digest = undefined;
      return reply;
    }
  }

  async #findDigest(): Promise<void> {
    const bytes = new Uint8Array(await crypto.subtle.digest('SHA-1', new TextEncoder().encode(this.#source)));
    this.#digest = Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
    this.#digesting = undefined;
  }
}
