// What the addon gives a user of the command, beside WebAssembly.
import { median, type Section } from './harness.js';
import { inScratch } from './scratch.js';
import { tensorweave } from './tables/commands.js';
import { debdPath, hasDebd, writeMillionPlants } from './tables/debd.js';

const ROUNDS = Number(process.env.TENSORWEAVE_ROUNDS ?? 3);

export default async function tableTargets(): Promise<Section[]> {
  if (!hasDebd()) return [];
  return inScratch((path) => {
    writeMillionPlants(path('plants.csv'));
    const score = ['score', path('plants.model'), path('plants.csv'), '--out', path('scores.csv')];
    const jobs = {
      'fit plants': ['fit', debdPath('plants', 'train'), '--out', path('plants.model')],
      'score a million rows': score,
      'the same with --anomaly': [...score, '--anomaly'],
    };
    const rows = Object.entries(jobs).map(([command, argv]) => {
      const rounds = Array.from({ length: ROUNDS }, () =>
        ['wasm', 'native'].map((target) => {
          process.env.TENSORWEAVE_KERNELS = target;
          return tensorweave(...argv, '--no-header').seconds;
        }),
      );
      const [wasm, native] = [0, 1].map((i) => median(rounds.map((round) => round[i])));
      return { command, wasm, native, ratio: wasm / native };
    });
    const [, plain, anomaly] = rows;
    const cost = { wasm: anomaly.wasm / plain.wasm, native: anomaly.native / plain.native };
    return [
      { title: 'Seconds from start to exit, by target', rows },
      { title: 'What --anomaly costs, over score', rows: [cost] },
    ];
  });
}
