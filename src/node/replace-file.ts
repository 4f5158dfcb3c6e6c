// Replacing a file so that a crash leaves the old contents or the new: write beside it, flush, rename.
import { randomUUID } from 'node:crypto';
import {
  closeSync,
  fchmodSync,
  fchownSync,
  fsync,
  lstatSync,
  openSync,
  readlinkSync,
  realpathSync,
  type Stats,
  statSync,
} from 'node:fs';
import { open, rename, rm } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import { promisify } from 'node:util';

/** The latest unfinished replacement of each file, which the next one waits for. They never reject. */
const latest = new Map<string, Promise<unknown>>();

/** The file that a write to `path` would reach. Unlike `realpath`, it allows a link to a file not yet made. */
function followLinks(path: string): string {
  const directory = realpathSync.native(dirname(path));
  const entry = join(directory, basename(path));
  if (!lstatSync(entry, { throwIfNoEntry: false })?.isSymbolicLink()) return entry;
  const link = readlinkSync(entry);
  // Not `resolve`, which would cancel a `..` against a directory that is itself a link.
  return followLinks(isAbsolute(link) ? link : directory + sep + link);
}

function copyPermissions(descriptor: number, { uid, gid, mode }: Stats): void {
  try {
    fchownSync(descriptor, process.getuid?.() === 0 ? uid : -1, gid);
  } catch {
    // Not a member of the old file's group: the file gets ours, as any new one would.
  }
  fchmodSync(descriptor, mode & 0o777);
}

/** Makes a rename survive a power cut. */
async function flushDirectory(directory: string): Promise<void> {
  try {
    const handle = await open(directory);
    await handle.sync().finally(() => handle.close());
  } catch (error) {
    // Windows, some network file systems and write-only directories do not allow it.
    const { code = '' } = error as NodeJS.ErrnoException;
    if (!['EACCES', 'EINVAL', 'EISDIR', 'ENOTSUP', 'EPERM'].includes(code)) throw error;
  }
}

async function writeAndRename(
  target: string,
  old: Stats | undefined,
  write: (descriptor: number) => void,
  turn: Promise<unknown> | undefined,
): Promise<void> {
  const temporary = join(dirname(target), `.might-contain-${randomUUID()}.tmp`);
  const descriptor = openSync(temporary, 'wx', old ? 0o600 : 0o666);
  try {
    try {
      if (old) copyPermissions(descriptor, old);
      write(descriptor);
      await promisify(fsync)(descriptor);
    } finally {
      closeSync(descriptor);
    }
    await turn;
    await rename(temporary, target);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
  await flushDirectory(dirname(target));
}

/** Replaces or creates a file, keeping its permissions and any links to it. `write` runs before this returns. */
export function replaceFile(path: string, write: (descriptor: number) => void): Promise<void> {
  // This also throws for a loop of links, so `followLinks` ends.
  const old = statSync(path, { throwIfNoEntry: false });
  if (old ? !old.isFile() : path.endsWith(sep)) {
    throw new TypeError(
      `Cannot save to ${path}, which is a directory, device or pipe. Give the path of a file`,
    );
  }
  const target = followLinks(path);
  const turn = latest.get(target);
  const done = writeAndRename(target, old, write, turn);
  // With `turn`, because a replacement that fails early ends before those that it followed.
  const settled: Promise<unknown> = Promise.allSettled([turn, done]).then(
    () => latest.get(target) === settled && latest.delete(target),
  );
  latest.set(target, settled);
  return done;
}
