import { type Connection, checkReply, isForbidden, says } from '../client/connection.js';

/** A primary refuses anything that could write when its memory is full, or when it cannot save. */
const CANNOT_WRITE = /\b(OOM|MISCONF)\b/;

/**
 * Reads bits from a primary. `BITFIELD` counts as a write even when it only gets, so a replica refuses it, and a
 * proxy forwards it. A replica would answer `BITFIELD_RO`, so that is used only if the primary refuses `BITFIELD`.
 */
export class BitReader {
  readonly #connection: Connection;
  #forbidden = false;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** The values of the fields of `key` that `gets` lists, each as `get`, a type and an offset. */
  async read(key: string, gets: string[]): Promise<unknown[]> {
    const send = (name: string): Promise<unknown> => this.#connection([name, key].concat(gets));
    let reply: unknown;
    try {
      reply = await send(this.#forbidden ? 'bitfield_ro' : 'bitfield');
    } catch (error) {
      if (!isForbidden(error) && !says(error, CANNOT_WRITE)) throw error;
      reply = await send('bitfield_ro');
      this.#forbidden ||= isForbidden(error);
    }
    checkReply(reply, gets.length / 3);
    return reply;
  }
}
