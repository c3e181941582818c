import { LayerList } from '../build/layer-list.js';
import { CircuitError } from '../errors.js';
import { checkInteger, checkObject } from '../symbolic/checks.js';
import type { Circuit } from '../symbolic/circuit.js';
import { checkVariableCount } from '../symbolic/limits.js';
import { checkInputCount, inputLayer, type Inputs } from './inputs.js';
import { ParameterMaker, type TemplateOptions } from './parameterization.js';

export interface HmmOptions extends TemplateOptions {
  /** The number of time steps. Variable t is what is seen at step t. */
  length: number;
  /** The number of hidden states. */
  units: number;
  input: Inputs;
  /** Whether all steps share one transition matrix and one input. Default true. */
  tied?: boolean;
}

/**
 * A hidden Markov model: p(x) = Σ_z p(z₀) · Π_t p(z_t | z_t−1) · Π_t p(x_t | z_t). Its tensors are `initial.weight`,
 * `transition.weight` (a row per earlier state) and `emission.probs` or the like; untied, `transition1.weight` and so on.
 * Tied, a shorter sequence is scored by padding its end with NaN.
 *
 * @example
 * ```ts
 * import { hmmCircuit } from '@tensorweave/circuits';
 *
 * const circuit = hmmCircuit({ length: 20, units: 4, input: { type: 'categorical', categories: 6 } });
 * console.log(circuit.tensors.get('emission.probs')?.shape); // => [4, 6]
 * ```
 */
export function hmmCircuit(options: HmmOptions): Circuit {
  checkObject('The options of hmmCircuit', options);
  const { input, tied = true } = options;
  const length = checkVariableCount(checkInteger('length', options.length, 1));
  const units = checkInteger('units', options.units, 1);
  if (tied && Array.isArray(input)) throw new CircuitError('Tied steps share one input. Give one, or set tied: false.');
  checkInputCount(input, length);
  const make = new ParameterMaker(options, ['length', 'units', 'input', 'tied']);
  const list = new LayerList();
  const shared = tied && {
    emission: inputLayer(make, input, 0, units, 'emission'),
    transition: make.weights('transition.weight', [units, units]),
  };
  let later: number[] = [];
  for (let step = length - 1; step >= 0; step--) {
    const emission = shared
      ? { ...shared.emission, variable: step }
      : inputLayer(make, input, step, units, `emission${step}`);
    const fromHere = list.product('hadamard', [list.add(emission), ...later]);
    if (step === 0) later = [list.sum([fromHere], make.weights('initial.weight', [1, units]))];
    else
      later = [
        list.sum([fromHere], shared ? shared.transition : make.weights(`transition${step}.weight`, [units, units])),
      ];
  }
  return list.toCircuit(later);
}

/** Independent variables: p(x) = Π_v p(x_v). */
export function factorizedCircuit(options: { variables: number; input: Inputs } & TemplateOptions): Circuit {
  checkObject('The options of factorizedCircuit', options);
  const length = checkVariableCount(checkInteger('variables', options.variables, 1));
  checkInputCount(options.input, length);
  const make = new ParameterMaker(options, ['variables', 'input']);
  const list = new LayerList();
  const inputs = Array.from({ length }, (_, v) => list.add(inputLayer(make, options.input, v, 1, `x${v}`)));
  return list.toCircuit([list.product('hadamard', inputs)]);
}
