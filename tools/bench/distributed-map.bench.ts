import { selectBackend } from '@tensorweave/backend';
import { map, WorkerPool, type MapOptions } from '@tensorweave/distributed';
import { runProgram } from '../testing/programs.js';
import { CHUNK, LAYERS, makeInput, ROWS, WIDTH } from './distributed/heavy-work.js';
import { outputOf, script, speedUps } from './distributed/processes.js';
import type { Section } from './harness.js';

const WORK = script('heavy-work.js');

export default async function run(): Promise<Section[]> {
  await selectBackend('wasm');
  using input = makeInput();
  const inProcess = async (): Promise<number> => Number(await outputOf(runProgram(process.execPath, [WORK, '--time'])));
  const mapped = async (options: MapOptions): Promise<number> => {
    const start = performance.now();
    using result = await map(input, WORK, { chunkSize: CHUNK, ...options });
    result.getTensor('y').dataSync();
    return (performance.now() - start) / 1000;
  };
  const alone = await inProcess();
  const twice = Math.max(...(await Promise.all([inProcess(), inProcess()])));
  await using pool = new WorkerPool({ workers: 2 });
  const [cold, warm] = [await mapped({ pool }), await mapped({ pool })];
  const rows = [
    { workers: 'started by the call', ...speedUps(alone, twice, cold) },
    { workers: 'in a running pool', ...speedUps(alone, twice, warm) },
  ];
  return [
    { title: `map on 2 workers: ${LAYERS} dense layers of ${WIDTH} on ${ROWS} rows, against a plain loop`, rows },
  ];
}
