import { type Circuit, CircuitError, type Layer } from '@tensorweave/circuit-core';
import {
  domainSize,
  type EmRole,
  emRoles,
  type GaussianUnits,
  type HostLayers,
  mixingWeights,
  show,
  sparseWeights,
} from '@tensorweave/circuit-core/internal';
import { bitsOf } from '@tensorweave/kernels/internal';
import { type Jobs, Program } from './jobs.js';
import { LEAST_LOG2, LOWEST_LOG2, MOST_LOG2, NONE, WEIGHTS_HEADER } from './wgsl/kernel.js';
import { DERIVE, deriveBinomial, LINKS, type TensorField, UPDATE } from './wgsl/learn.js';

/** A tensor that the device trains. It holds it transposed, `[height, units]`, so that threads read side by side. */
export interface Trained {
  readonly role: EmRole;
  readonly job: Record<TensorField, number>;
}

/** A parameter that the CPU works out, whatever its graph. NaN stands for a value that the kernels cannot take. */
interface Hosted {
  readonly address: number;
  readonly units: number;
  readonly height: number;
  entries(host: HostLayers): (row: number, k: number) => number;
}

/** Where a layer's parameters lie in `weights`, and its counts in `sums` if it learns. */
export interface LayerPlaces {
  matrix: number;
  stddev: number;
  log2Mass: number;
  counts: number;
}

function storedWeight(log: number): number {
  const log2 = log * Math.LOG2E;
  if (log2 >= LEAST_LOG2) return log2 < MOST_LOG2 ? Math.exp(log) : NaN;
  return log2 < LOWEST_LOG2 ? 0 : log2;
}

const within = (value: number, low: number, high: number): number => (value >= low && value <= high ? value : NaN);

function findRoles(circuit: Circuit): { roles: EmRole[]; obstacle?: string } {
  try {
    const roles = emRoles(circuit);
    const sparse = roles.find(({ indices }) => indices);
    return sparse ? { roles: [], obstacle: `the tensor ${show(sparse.id)} belongs to a sparse sum` } : { roles };
  } catch (error) {
    if (!(error instanceof CircuitError)) throw error;
    const [, cause = error.message] = /^EM cannot update (.*)\. Train/s.exec(error.message) ?? [];
    return { roles: [], obstacle: `it has no update for ${cause}` };
  }
}

/** Lays out a circuit's parameters, and makes the programs that derive and update those that the device trains. */
export class Parameters {
  readonly trained: Trained[] = [];
  /** What keeps the device from training this circuit. It then has no tensors of its own. */
  readonly obstacle?: string;
  readonly derive: Program;
  readonly update: Program;
  readonly words = { weights: WEIGHTS_HEADER, sums: 0, state: 0 };
  private readonly hosted: Hosted[] = [];
  private readonly places = new Map<number, LayerPlaces>();
  private readonly byUse = new Map<string, Trained>();

  constructor(
    private readonly circuit: Circuit,
    jobs: Jobs,
  ) {
    const { roles, obstacle } = findRoles(circuit);
    [this.obstacle, this.derive, this.update] = [obstacle, new Program(jobs), new Program(jobs)];
    for (const role of roles) this.addTensor(role);

    const meanLists = new Map<number, number>();
    for (const { role, job } of this.trained.toSorted(
      (a, b) => +(b.role.kind === 'mean') - +(a.role.kind === 'mean'),
    )) {
      const list = role.uses.flatMap(({ layer }) => {
        const { counts, stddev } = this.of(layer);
        const { trials = 0 } = circuit.layers[layer];
        return [
          counts,
          { simplex: 0, binomial: trials, mean: stddev, stddev: meanLists.get(layer) ?? NONE }[role.kind],
        ];
      });
      this.update.add(0, UPDATE[role.kind], job, list);
      if (role.kind !== 'mean') continue;
      const address = jobs.addList(list);
      for (const { layer } of role.uses) meanLists.set(layer, address);
    }
  }

  of(position: number): LayerPlaces {
    if (!this.places.has(position)) this.places.set(position, this.layOut(position, this.circuit.layers[position]));
    return this.places.get(position)!;
  }

  /** Gives `write` each hosted parameter, and says whether the kernels can take them all. */
  writeHosted(host: HostLayers, write: (address: number, values: Float32Array<ArrayBuffer>) => void): boolean {
    return this.hosted.every(({ address, units, height, entries }) => {
      const entry = entries(host);
      const values = new Float32Array(height * units).map((_, i) => entry(Math.floor(i / units), i % units));
      write(address, values);
      return !values.includes(NaN);
    });
  }

  /** The tensors, or one of Adam's moments of each, as the device holds them. */
  pack(valuesOf: (id: string) => Float32Array | undefined): Float32Array<ArrayBuffer> {
    const packed = new Float32Array(this.words.state);
    for (const { role, job } of this.trained) {
      const values = valuesOf(role.id);
      if (values) transpose(values, job.units, job.height, packed.subarray(job.tensor));
    }
    return packed;
  }

  unpack(packed: Float32Array, { job: { tensor, height, units } }: Trained): Float32Array {
    return transpose(packed.subarray(tensor), height, units, new Float32Array(height * units));
  }

  private take(buffer: keyof Parameters['words'], words: number): number {
    return (this.words[buffer] += words) - words;
  }

  private addTensor(role: EmRole): void {
    const { kind, link, min = 0, max = 1 } = role;
    const [units, height = 1] = this.circuit.tensors.get(role.id)!.shape;
    const job = {
      units,
      height,
      tensor: this.take('state', height * units),
      derived: this.take('weights', (height + 1) * units),
      linkKind: (LINKS as readonly string[]).indexOf(link),
      low: bitsOf(min),
      high: bitsOf(max),
    };
    if (kind !== 'binomial') this.derive.add(0, DERIVE[kind], job);
    this.trained.push({ role, job });
    for (const { layer } of role.uses) this.byUse.set(`${layer} ${kind}`, { role, job });
  }

  private layOut(position: number, layer: Layer): LayerPlaces {
    const { type, units, parameters } = layer;
    const learner = (kind: EmRole['kind']): Trained['job'] | undefined => this.byUse.get(`${position} ${kind}`)?.job;
    const hosted = (height: number, entries: Hosted['entries']): number => {
      const address = this.take('weights', height * units);
      this.hosted.push({ address, units, height, entries });
      return address;
    };

    if (type === 'gaussian') {
      const vector = (entry: (all: GaussianUnits, k: number) => number): number =>
        hosted(1, (host) => (_, k) => entry(host.inputUnits(position) as GaussianUnits, k));
      const [mean, stddev] = [learner('mean'), learner('stddev')];
      return {
        matrix: mean?.derived ?? vector(({ means }, k) => within(means[k], -(2 ** 40), 2 ** 40)),
        stddev: stddev?.derived ?? vector(({ stddevs }, k) => within(stddevs[k], 2 ** -40, 2 ** 40)),
        log2Mass: parameters.logPartition
          ? vector(({ logMasses }, k) => within(logMasses[k] * Math.LOG2E, -2048, 2048))
          : this.take('weights', units),
        counts: mean || stddev ? this.take('sums', 3 * units) : NONE,
      };
    }

    const weights = type === 'sum' ? (mixingWeights(this.circuit, layer) ?? parameters.weight) : undefined;
    const height = weights?.shape[1] ?? domainSize(layer) ?? 1;
    const [simplex, binomial] = [learner('simplex'), learner('binomial')];
    const counts = simplex || binomial ? this.take('sums', (height + 1) * units) : NONE;
    const at = (matrix: number): LayerPlaces => ({ matrix, counts, stddev: NONE, log2Mass: NONE });
    if (simplex) return at(simplex.derived);
    if (binomial) {
      const derived = this.take('weights', (height + 1) * units);
      this.derive.add(0, deriveBinomial, { ...binomial, height, derived });
      return at(derived);
    }
    if (weights) {
      return at(
        hosted(height, (host) => {
          const { values } = host.weights(position);
          const all = sparseWeights(layer) ? host.evaluate(weights) : values;
          return (row, k) => storedWeight(Math.log(all[k * height + row]));
        }),
      );
    }
    return at(
      hosted(height + 1, (host) => (x, k) => storedWeight(host.inputUnits(position).logValue(k, x < height ? x : NaN))),
    );
  }
}

function transpose(from: Float32Array, rows: number, columns: number, to: Float32Array): Float32Array {
  for (let row = 0; row < rows; row++)
    for (let column = 0; column < columns; column++) to[column * rows + row] = from[row * columns + column];
  return to;
}
