import { selectBackend, tf } from '@tensorweave/backend';
import { compile, hmmCircuit, imageCircuit, multiply, type Circuit } from '@tensorweave/circuits';
import { median, type Section } from './harness.js';

const input = { type: 'categorical', categories: 4 } as const;
const chain = (length: number): Circuit => hmmCircuit({ length, units: 4, input, tied: false });

/** Each makes a circuit at `scale` times its usual size. */
const FAMILIES: Record<string, (scale: number) => Circuit> = {
  'quad tree, 28×28 pixels': (scale) => imageCircuit({ shape: [1, 28, 28 * scale], units: 4, input }),
  'chain of 200 variables': (scale) => chain(200 * scale),
  'square of that chain': (scale) => {
    const circuit = chain(200 * scale);
    return multiply(circuit, circuit);
  },
};

async function timed<T>(work: () => T | Promise<T>): Promise<[T, number]> {
  const start = performance.now();
  const result = await work();
  return [result, performance.now() - start];
}

/** Milliseconds to build a circuit and find its properties, and to compile it for each engine and score a row. */
async function measure(
  build: () => Circuit,
  repeats: number,
): Promise<{ layers: number; stages: Map<string, number> }> {
  const times: Record<string, number[]> = { build: [], fused: [], ops: [] };
  let layers = 0;
  for (let repeat = 0; repeat < repeats; repeat++) {
    const [circuit, buildTime] = await timed(() => {
      const built = build();
      if (!built.properties.structuredDecomposable) throw new Error('The circuit lost its structure.');
      return built;
    });
    times.build.push(buildTime);
    layers = circuit.numLayers;
    for (const engine of ['fused', 'ops'] as const) {
      const [model, compileTime] = await timed(async () => {
        const compiled = await compile(circuit, { engine });
        tf.tidy(() => void compiled.logProb(tf.zeros([1, circuit.scope.length])).dataSync());
        return compiled;
      });
      times[engine].push(compileTime);
      model.dispose();
    }
  }
  return { layers, stages: new Map(Object.entries(times).map(([stage, values]) => [stage, median(values)])) };
}

export default async function circuitBuilding(): Promise<Section[]> {
  await selectBackend('wasm');
  const rows: Section['rows'] = [];
  for (const [circuit, family] of Object.entries(FAMILIES)) {
    const usual = await measure(() => family(1), 5);
    const large = await measure(() => family(10), 3);
    for (const [stage, time] of usual.stages) {
      const largeTime = large.stages.get(stage)!;
      rows.push({
        circuit,
        stage: stage === 'build' ? stage : `compile, ${stage}`,
        layers: usual.layers,
        ms: time,
        'ms at 10×': largeTime,
        'growth per layer': largeTime / large.layers / (time / usual.layers),
      });
    }
  }
  return [{ title: 'Building and compiling at ten times the size (linear is a growth of 1)', rows }];
}
