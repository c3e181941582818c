// All that a training step remembers, as a tensordict. Variables are named by their place in `params`.
import { detach, tf, tidy } from '@tensorweave/backend';
import { setIterations, learningRateOf, optimizerState, setLearningRate } from '@tensorweave/backend/internal';
import { InputError } from '@tensorweave/host/internal';
import { TensorDict, unravelKey } from '@tensorweave/tensordict';
import type { TensorCollection } from '@tensorweave/tensordict';
import { sameShape, showShape } from '@tensorweave/tensordict/internal';
import { requireTensorDict } from '../core/describe.js';
import { leafKeys, showKey } from '../core/keys.js';
import { type WeightOwner, weightsOf } from '../params/weights.js';
import { isStock } from './stock-optimizers.js';
import type { Updater } from './updater.js';

const VERSION = 1;

/** How many calls and updates have ended well, and the words of the key from which dropout draws. */
export interface Progress {
  calls: number;
  updates: number;
  seed: readonly [number, number];
}

export interface StepParts {
  params: WeightOwner | undefined;
  optimizer: tf.Optimizer;
  updater: Updater;
  progress: Progress;
}

/** One tensor of the state. A step makes some of its variables only when it first needs them. */
interface Cell {
  path: string[];
  like: tf.Tensor;
  required: boolean;
  current: tf.Variable | undefined;
  /** Puts a variable in its place, or leaves that empty. */
  replace?(variable: tf.Variable | undefined): void;
}

function cellsOf({ params, optimizer, updater }: StepParts): Cell[] {
  if (!params)
    throw new InputError('A step needs the option params to be saved or loaded, since that names its weights.');
  if (!isStock(optimizer)) {
    throw new InputError(
      'The state of this optimizer is not known. Save it with its getWeights, beside fromModule(params).',
    );
  }
  const weights = weightsOf(params).map(({ path, value }) => ({ path, variable: value as tf.Variable }));
  const always = (path: string[], current: tf.Variable): Cell => ({ path, like: current, current, required: true });
  const forEachWeight = (prefix: string[], find: (name: string) => Pick<Cell, 'current' | 'replace'>): Cell[] =>
    weights.map(({ path, variable }) => ({
      path: [...prefix, ...path],
      like: variable,
      required: false,
      ...find(variable.name),
    }));

  const kind = ['optimizer', optimizer.getClassName()];
  return [
    ...weights.map(({ path, variable }) => always(['weights', ...path], variable)),
    ...[...optimizerState(optimizer)].flatMap(([field, state]) =>
      typeof state === 'function' ? forEachWeight([...kind, field], state) : [always([...kind, field], state)],
    ),
    ...(['sums', 'averages'] as const).flatMap((field) =>
      forEachWeight([field], (name) => ({
        current: updater[field].get(name),
        replace: (variable) => void (variable ? updater[field].set(name, variable) : updater[field].delete(name)),
      })),
    ),
  ];
}

/** Float64 numbers, as pairs of int32 words, which every file format keeps exactly. */
const toWords = (numbers: number[]): tf.Tensor => tf.tensor1d(new Int32Array(Float64Array.from(numbers).buffer));
const fromWords = (words: tf.Tensor): Float64Array => new Float64Array(Int32Array.from(words.dataSync()).buffer);

export function saveState(parts: StepParts): TensorDict {
  const { optimizer, progress } = parts;
  return tidy(() => {
    const numbers = [
      progress.calls,
      progress.updates,
      optimizer.iterations,
      learningRateOf(optimizer),
      ...progress.seed,
    ];
    const cells = cellsOf(parts).filter(({ current }) => current);
    return new TensorDict(
      new Map([
        [['version'], tf.scalar(VERSION, 'int32')],
        [['progress'], toWords(numbers)],
        ...cells.map(({ path, current }): [string[], tf.Tensor] => [path, detach(current!)]),
      ]),
    );
  });
}

function check(state: TensorDict, cells: readonly Cell[]): void {
  const refuse = (problem: string): never => {
    throw new InputError(`loadStateDict: ${problem} Nothing was changed.`);
  };
  if (!state.has('version') || !state.has('progress') || state.getTensor('progress').size !== 12) {
    refuse('this is not what stateDict() gave. For weights alone, use toModule.');
  }
  const [version] = state.getTensor('version').dataSync();
  if (version !== VERSION) refuse(`the state has version ${version}, and this release reads ${VERSION}. Upgrade it.`);
  const known = new Set(['version', 'progress', ...cells.map(({ path }) => unravelKey(path))].map(showKey));
  const advice = 'Build the network and the optimizer as they were when it was saved.';
  const stray = leafKeys(state).find((key) => !known.has(showKey(key)));
  if (stray) refuse(`this step has no place for ${showKey(stray)}. ${advice}`);
  for (const { path, like, required } of cells) {
    const saved = state.has(path) ? state.getTensor(path) : undefined;
    if (!saved && required) refuse(`the state lacks ${showKey(path)}. ${advice}`);
    if (!saved || (saved.dtype === like.dtype && sameShape(saved.shape, like.shape))) continue;
    const [theirs, mine] = [saved, like].map(({ dtype, shape }) => `${dtype} ${showShape(shape)}`);
    refuse(`${showKey(path)} is ${theirs} in the state, and ${mine} here. ${advice}`);
  }
}

export function loadState(parts: StepParts, given: TensorCollection): void {
  const { optimizer, progress } = parts;
  const state = requireTensorDict('loadStateDict', given);
  tidy(() => {
    const cells = cellsOf(parts);
    check(state, cells);
    const [calls, updates, iterations, rate, high, low] = fromWords(state.getTensor('progress'));
    setLearningRate(optimizer, rate);
    setIterations(optimizer, iterations);
    Object.assign(progress, { calls, updates, seed: [high, low] });
    for (const { path, current, replace } of cells) {
      const saved = state.has(path) ? state.getTensor(path) : undefined;
      if (current && saved) current.assign(saved);
      else if (current || saved) replace!(saved && tf.variable(saved, false));
      if (!saved) current?.dispose();
    }
  });
}
