// What starting any server takes.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export const HOST = '127.0.0.1';

/** For a program that is missing: says why the tests that need it skip, and under CI throws instead. */
export function skipWithout(what, reason) {
  if (process.env.CI === 'true') throw new Error(reason);
  console.warn(`Skipping what needs ${what}. ${reason}`);
  return true;
}

/** Has a child killed if this process exits first. */
export function killOnExit(child, signal) {
  const kill = () => child.kill(signal);
  process.setMaxListeners(process.getMaxListeners() + 1).once('exit', kill);
  child.once('close', () => process.off('exit', kill).setMaxListeners(process.getMaxListeners() - 1));
}

/** Polls until `condition` resolves to something truthy. */
export async function waitFor(what, condition) {
  const deadline = Date.now() + 30_000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}`);
    await sleep(20);
  }
}

export async function freePorts(count) {
  const listeners = Array.from({ length: count }, () => createServer().listen(0, HOST));
  await Promise.all(listeners.map((listener) => once(listener, 'listening')));
  const ports = listeners.map((listener) => listener.address().port);
  await Promise.all(listeners.map((listener) => once(listener.close(), 'close')));
  return ports;
}
