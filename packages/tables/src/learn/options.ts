import { CircuitError } from '@tensorweave/circuit-core';
import {
  checkBoolean,
  checkChoice,
  checkInteger,
  checkList,
  checkObject,
  show,
} from '@tensorweave/circuit-core/internal';
import { random, type Seed } from '@tensorweave/host';
import { checkOptions } from '../check-options.js';
import type { TableRows } from '../input.js';
import type { ReadingOptions } from '../notices.js';
import { COLUMN_TYPES, type ColumnType } from './build-column.js';

/** Rows, or a function that opens a stream of batches of rows. It is called for each pass over the data. */
export type TrainingRows = TableRows | (() => Batches | Promise<Batches>);
type Batches = Iterable<TableRows> | AsyncIterable<TableRows>;

/** Where a fit stands. It trains one or more trees, each for some epochs. */
export interface TableFitProgress {
  /** An estimate of the share of the work that is done. It never falls, and ends at 1. */
  readonly fraction: number;
  /** Counted from 1, with the trees that are tried and dropped. */
  readonly tree: number;
  readonly units: number;
  readonly epoch: number;
  readonly epochs: number;
  /** This tree's mean log-density of its training and validation rows. */
  readonly train: number;
  readonly valid?: number;
  /** How many times so far this tree has had to evaluate a row again in the slower log domain. */
  readonly logDomainRows: number;
}

/**
 * Shares one fit among `size` processes. Each calls `fit` with the same rows and options, evaluates its share of every
 * mini-batch, and gets the same model: the one that a single process gives, up to rounding.
 */
export interface FitGroup {
  /** This process, from 0 to `size` − 1. */
  readonly rank: number;
  readonly size: number;
  /** The entrywise sum of every process's `values`, identical on all of them. It may overwrite and return `values`. */
  sum(values: Float64Array): Promise<Float64Array>;
}

/** `gaussians` join the distribution, and `forests` only its estimates. */
export type MemberKind = 'gaussians' | 'forests';

export interface TableFitOptions extends ReadingOptions {
  /** Rows on which to choose the units, the smoothing and the stopping point. By default some rows are held out. */
  valid?: TrainingRows;
  /** A column to predict. Members are then grown for it, at the cost of a second or two. */
  target?: string;
  /** Whether to look for orders, sums, lookups and the like, and to keep them. Default true. */
  relations?: boolean;
  /** The kinds of member to try beside the hidden trees. Default both. With none the file is smallest. */
  members?: readonly MemberKind[];
  /** Default 0. */
  seed?: Seed;
  /** The number of hidden states per column. */
  units?: number;
  /** The most passes for each tree, before a few last ones that take in the held-out rows too. */
  epochs?: number;
  /** `high` takes up to ten times as long, and mixes more trees. */
  effort?: 'normal' | 'high';
  threads?: number;
  /** `gpu` takes the rows through the hidden trees on a GPU, and needs `@tensorweave/webgpu`. Default `cpu`. */
  device?: 'cpu' | 'gpu';
  /** By column, in place of the inferred type. */
  types?: Readonly<Record<string, ColumnType>>;
  /** The decimal mark of numbers that are text. By default each column's cells show it. */
  decimal?: '.' | ',';
  /** The latest year that a year of two digits stands for. By default each column's years and name show it. */
  lastYear?: number;
  /** The bytes of encoded rows, at two a cell, to keep in memory. Default 128 MB. The rest is read once per epoch. */
  memory?: number;
  /** Called after each epoch. */
  onProgress?: (progress: TableFitProgress) => void;
  signal?: AbortSignal;
  group?: FitGroup;
}

const FIT_OPTIONS =
  'valid target relations members seed units epochs effort threads device types decimal lastYear memory onProgress signal group'.split(
    ' ',
  );
const MOST_UNITS = 1024;

export function checkFitOptions(options: TableFitOptions): void {
  checkOptions('fit', options, FIT_OPTIONS);
  const { seed = 0, units = 1, epochs = 1, threads = 1, memory = 1, effort = 'normal', group } = options;
  random.key(seed);
  checkInteger('units', units, 1, MOST_UNITS);
  checkInteger('epochs', epochs, 1);
  checkInteger('threads', threads, 1);
  checkInteger('memory', memory, 1, 2 ** 32);
  checkBoolean('relations', options.relations ?? true);
  for (const kind of checkList('members', options.members ?? []))
    checkChoice('Each of the members', kind, ['gaussians', 'forests']);
  checkChoice('effort', effort, ['normal', 'high']);
  checkChoice('device', options.device ?? 'cpu', ['cpu', 'gpu']);
  checkChoice('decimal', options.decimal ?? '.', ['.', ',']);
  checkInteger('lastYear', options.lastYear ?? 2000, 100, 9999);
  for (const [name, type] of Object.entries(checkObject('types', options.types ?? {}))) {
    checkChoice(`The type of column ${show(name)}`, type, COLUMN_TYPES);
  }
  if (!group) return;
  checkInteger('group.rank', group.rank, 0, checkInteger('group.size', group.size, 1) - 1);
  if (typeof group.sum !== 'function') throw new CircuitError('group.sum must be a function.');
}
