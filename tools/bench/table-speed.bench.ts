import { readFileSync } from 'node:fs';
import { TableModel } from '@tensorweave/tables';
import { readTable } from '@tensorweave/io/tables';
import type { Section } from './harness.js';
import { inScratch } from './scratch.js';
import { FLIGHTS, tensorweave } from './tables/commands.js';
import { debdPath, hasDebd, writeMillionPlants } from './tables/debd.js';

const MILLION = 1_000_000;

interface Job {
  name: string;
  rows: number;
  argv: string[];
  /** The rows that the same work, done through the library, takes through the log domain. */
  logDomainRows(): Promise<number>;
}

function fitJob(name: string, rows: number, path: string, model: string, header: boolean): Job {
  return {
    name: `fit ${name}`,
    rows,
    argv: ['fit', path, '--out', model, ...(header ? [] : ['--no-header'])],
    async logDomainRows() {
      const byTree = new Map<number, number>();
      await TableModel.fit(await readTable(path, { header }), {
        onProgress: ({ tree, logDomainRows }) => byTree.set(tree, logDomainRows),
      });
      return [...byTree.values()].reduce((sum, count) => sum + count);
    },
  };
}

function scoreJob(name: string, rows: number, path: string, model: string, header: boolean): Job {
  return {
    name: `score ${name}`,
    rows,
    argv: ['score', model, path, '--out', `${model}.csv`, ...(header ? [] : ['--no-header'])],
    async logDomainRows() {
      const loaded = await TableModel.fromBytes(readFileSync(model));
      loaded.score(await readTable(path, { header }));
      return loaded.logDomainRows;
    },
  };
}

function plantsJobs(path: (name: string) => string): Job[] {
  const [train, test] = [debdPath('plants', 'train'), debdPath('plants', 'test')];
  const linesOf = (file: string): string[] => readFileSync(file, 'utf8').trimEnd().split('\n');
  const lines = linesOf(test);
  writeMillionPlants(path('plants.csv'));
  return [
    fitJob('plants', linesOf(train).length, train, path('plants.model'), false),
    scoreJob('plants', lines.length, test, path('plants.model'), false),
    scoreJob('plants, repeated', MILLION, path('plants.csv'), path('plants.model'), false),
  ];
}

function flightsJobs(path: (name: string) => string): Job[] {
  tensorweave('convert', FLIGHTS, path('flights.csv'), '--rows', `0:${MILLION}`);
  return [fitJob, scoreJob].map((job) => job('flights', MILLION, path('flights.csv'), path('flights.model'), true));
}

export default function tableSpeed(): Promise<Section[]> {
  return inScratch(async (path) => {
    const jobs = [...(hasDebd() ? plantsJobs(path) : []), ...flightsJobs(path)];
    const rows: Section['rows'] = [];
    for (const job of jobs) {
      const single = tensorweave('--profile', ...job.argv, '--threads', '1');
      const { seconds, cpuSeconds } = tensorweave(...job.argv);
      rows.push({
        command: job.name,
        rows: job.rows.toLocaleString('en'),
        seconds,
        'rows a second': job.rows / seconds,
        'busy cores': cpuSeconds / seconds,
        'seconds, 1 thread': single.seconds,
        'of those in kernels': `${(100 * single.kernelShare!).toFixed(0)}%`,
        'log-domain rows': await job.logDomainRows(),
      });
    }
    return [{ title: 'The command on CSV files with its defaults, from start to exit', rows }];
  });
}
