import { accessSync, constants, statSync, type Stats } from 'node:fs';
import { DataError, runsOf } from '@tensorweave/host/internal';
import { withPath } from '../core/errors.js';
import { writeFully } from '../fs/content.js';
import { readFully, withDescriptor } from '../fs/file-source.js';
import { replacementCheck } from '../fs/identity.js';
import { dropChecksumOfFile } from '../memmap-format/checksum.js';
import { Mapping } from './mapping.js';

/** Positional reads serve until a file has cost this many, so that small jobs never load koffi. */
const READS_BEFORE_MAPPING = 200;
const IDLE_MILLISECONDS = 500;
const REMEDY = 'Open it again, or call refreshMemmap.';

/** Writes of this process by file, since a file's time moves only once in a few milliseconds. */
const writeCounts = new Map<number, number>();

/**
 * The first `size` bytes of one file. It holds no descriptor, so any number can be open. Every access first checks
 * that the path still leads to this file, whole: reading a mapping beyond the file's end would kill the process.
 */
export class MappedFile {
  private statIfSame: () => Stats;
  private wasWritten = false;
  private readonly inode: number;
  private mapping: Mapping | undefined;
  private reads = 0;
  private unmapping: NodeJS.Timeout | undefined;
  private seen = { stamp: '', version: 0 };

  constructor(
    readonly path: string,
    private readonly size: number,
  ) {
    this.statIfSame = this.guarded(() => replacementCheck(path, REMEDY));
    this.inode = this.guarded(() => this.check()).ino;
  }

  /** Differs after a write by this process, and after one by another as soon as the file's time shows it. */
  get version(): number {
    const stamp = `${writeCounts.get(this.inode)} ${statSync(this.path, { throwIfNoEntry: false })?.ctimeMs}`;
    if (stamp !== this.seen.stamp) this.seen = { stamp, version: this.seen.version + 1 };
    return this.seen.version;
  }

  /** Ends the mapping soon, unless another holder reads first: mapping anew costs a fault for every page. */
  release(): void {
    if (!this.mapping || this.unmapping) return;
    this.unmapping = setTimeout(() => this.unmap(), IDLE_MILLISECONDS).unref();
  }

  assertWritable(): void {
    this.guarded(() => {
      this.check();
      accessSync(this.path, constants.W_OK);
    });
  }

  /** Fills `into` with rows of `width` bytes, counted from `offset`. */
  gather(into: Uint8Array, offset: number, rows: Int32Array, width: number): void {
    if (this.unmapping) clearTimeout(this.unmapping);
    this.unmapping = undefined;
    this.guarded(() => {
      this.check();
      if (this.reads < READS_BEFORE_MAPPING && (this.reads += rows.length) >= READS_BEFORE_MAPPING)
        this.mapping = Mapping.of(this.path, this.size);
      if (this.mapping) return this.mapping.gather(into, offset, rows, width);
      withDescriptor(this.path, 'r', (fd) => {
        for (const [at, row, count] of runsOf(rows))
          readFully(fd, into.subarray(at * width, (at + count) * width), offset + row * width);
      });
    });
  }

  /** One stretch, past the mapping: a copy of a whole file would fill the process's resident memory. */
  read(start: number, length: number): Uint8Array {
    return this.guarded(() => {
      this.check();
      return withDescriptor(this.path, 'r', (fd) => readFully(fd, new Uint8Array(length), start));
    });
  }

  /** Writes go through the file, where a full disk is an error and not a signal. Mappings see them at once. */
  scatter(bytes: Uint8Array, offset: number, rows: Int32Array, width: number): void {
    writeCounts.set(this.inode, (writeCounts.get(this.inode) ?? 0) + 1);
    this.guarded(() => {
      this.check();
      withDescriptor(this.path, 'r+', (fd) => {
        if (!this.wasWritten) {
          // A file of a container's image is copied when it is first opened for writing, and the copy takes its place.
          [this.statIfSame, this.wasWritten] = [replacementCheck(this.path, REMEDY), true];
          this.unmap();
          dropChecksumOfFile(fd);
        }
        for (const [at, row, count] of runsOf(rows))
          writeFully(fd, bytes.subarray(at * width, (at + count) * width), offset + row * width);
      });
    });
  }

  private unmap(): void {
    clearTimeout(this.unmapping);
    this.mapping?.close();
    [this.mapping, this.unmapping, this.reads] = [undefined, undefined, 0];
  }

  private check(): Stats {
    const now = this.statIfSame();
    if (now.size < this.size)
      throw new DataError(`it is cut off: it has ${now.size} bytes, but ${this.size} are needed.`);
    return now;
  }

  private guarded<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw withPath(this.path, error);
    }
  }
}
