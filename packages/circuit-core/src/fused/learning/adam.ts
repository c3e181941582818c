import { CircuitError, show } from '../../errors.js';
import type { Evaluator } from '../evaluator.js';
import type { Rows } from '../rows.js';
import { accumulateGradients, withPartition } from './gradients.js';
import { requireRows } from './accumulate.js';
import { type AdamOptions, type AdamStepSettings, adamStepSettings } from './options.js';

type Moments = [means: Float32Array, squares: Float32Array];

export interface AdamState {
  step: number;
  /** By tensor id, in the tensor's own layout. */
  moments: Map<string, Moments>;
}

/** Adam (Kingma and Ba, 2015) on minus the mean log-probability. */
export class Adam {
  private steps = 0;
  /** Of the tensors that kernels do not train. */
  private moments = new Map<string, Moments>();

  constructor(private readonly evaluator: Evaluator) {}

  step(x: Rows, options: AdamOptions): number {
    const settings = adamStepSettings(options, this.steps + 1);
    requireRows(x, 'adamStep');
    const { evaluator } = this;
    const logPartition = evaluator.logPartition();
    const inOnePass = evaluator.normalised
      ? evaluator.stepInOnePass(x, -1 / x.rows, ['gradient', 'adam'], settings)
      : undefined;
    const sumOfLogs = inOnePass ?? this.stepFromGradients(x, settings);
    this.steps++;
    return sumOfLogs / x.rows - logPartition;
  }

  state(): AdamState {
    const moments = new Map(
      Array.from(this.moments, ([id, [means, squares]]): [string, Moments] => [id, [means.slice(), squares.slice()]]),
    );
    const bank = this.evaluator.simd?.bank;
    for (const id of this.steps > 0 && bank ? bank.trained.keys() : []) {
      moments.set(id, this.zeros(id));
      bank!.transferMoments(id, moments.get(id)!, 'out');
    }
    return { step: this.steps, moments };
  }

  restore({ step, moments }: AdamState): void {
    for (const [id, pair] of moments) {
      const { size } = this.evaluator.host.store.place(id);
      if (pair.some(({ length }) => length !== size))
        throw new CircuitError(`The moments of tensor ${show(id)} must hold ${size} values each.`);
    }
    const bank = this.evaluator.simd?.bank;
    for (const id of bank && (this.steps > 0 || moments.size > 0) ? bank.trained.keys() : []) {
      bank!.transferMoments(id, moments.get(id) ?? this.zeros(id), 'in');
    }
    this.steps = step;
    this.moments = new Map();
    for (const [id, [means, squares]] of moments)
      if (!bank?.trained.has(id)) this.moments.set(id, [means.slice(), squares.slice()]);
  }

  private stepFromGradients(x: Rows, settings: AdamStepSettings): number {
    const [{ evaluator }, { beta1, beta2, epsilon, stepSize }] = [this, settings];
    const bank = evaluator.simd?.bank;
    const batches = withPartition(evaluator, { x, cotangent: -1 / x.rows }, -1);
    const { gradients, stayed, sumOfLogs } = accumulateGradients(evaluator, batches, true);
    const updated = new Map<string, Float32Array>();
    for (const [id, gradient] of gradients) {
      if (bank?.trained.has(id)) {
        bank.exchange(id).set(gradient);
        continue;
      }
      if (!this.moments.has(id)) this.moments.set(id, this.zeros(id));
      const [[means, squares], values] = [this.moments.get(id)!, evaluator.host.store.values(id).slice()];
      for (let i = 0; i < values.length; i++) {
        means[i] = beta1 * means[i] + (1 - beta1) * gradient[i];
        squares[i] = beta2 * squares[i] + (1 - beta2) * gradient[i] ** 2;
        values[i] -= (stepSize * means[i]) / (Math.sqrt(squares[i]) + epsilon);
      }
      updated.set(id, values);
    }
    evaluator.update([stayed ? 'gradient' : 'import', 'adam'], settings, updated);
    return sumOfLogs;
  }

  private zeros(id: string): Moments {
    const { size } = this.evaluator.host.store.place(id);
    return [new Float32Array(size), new Float32Array(size)];
  }
}
