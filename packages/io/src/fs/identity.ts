import { statSync, type Stats } from 'node:fs';
import { resolve } from 'node:path';
import { DataError } from '@tensorweave/host/internal';

/** Gives a check that throws once the path leads to another file or folder than it does now, as it does after a save. */
export function replacementCheck(path: string, remedy = 'Open it again.'): () => Stats {
  const absolute = resolve(path);
  const opened = statSync(absolute);
  return () => {
    const now = statSync(absolute);
    // Inode numbers are reused. Where there is no time of birth, Node gives that of the last change.
    // A folder in a container's image is born again when something in it is first written.
    const isReborn = now.isFile() && now.birthtimeMs !== opened.birthtimeMs && now.birthtimeMs !== now.ctimeMs;
    if (now.ino !== opened.ino || isReborn) throw new DataError(`it was replaced after it was opened. ${remedy}`);
    return now;
  };
}
