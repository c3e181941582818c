// The private state of tfjs's optimizers.
import { InputRangeError, InputTypeError } from '@tensorweave/host/internal';
import { variablesByName } from '../engine/handles.js';
import { tf } from '../tf.js';

/** One moment of one variable. */
export interface Slot {
  originalName: string;
  variable: tf.Variable;
}

interface OptimizerFields {
  [field: string]: unknown;
  learningRate?: number;
  setLearningRate?(rate: number): void;
  iterations_: number;
}

const fieldsOf = (optimizer: tf.Optimizer): OptimizerFields => optimizer as unknown as OptimizerFields;

export const learningRateOf = (optimizer: tf.Optimizer): number => fieldsOf(optimizer).learningRate ?? NaN;

export function checkRate(rate: number): number {
  if (rate >= 0 && rate < Infinity) return rate;
  throw new InputRangeError(`The learning rate must be 0 or more, but got ${rate}.`);
}

export function setLearningRate(optimizer: tf.Optimizer, rate: number): void {
  const fields = fieldsOf(optimizer);
  checkRate(rate);
  if (fields.learningRate === undefined) throw new InputTypeError('This optimizer has no learningRate to set.');
  if (fields.setLearningRate) fields.setLearningRate(rate);
  else fields.learningRate = rate;
}

export function setIterations(optimizer: tf.Optimizer, count: number): void {
  fieldsOf(optimizer).iterations_ = count;
}

const orders = new WeakMap<tf.Optimizer, Set<string>>();

/** An optimizer keeps its moments by position, so it must always get the same variables in the same order. */
function orderOf(optimizer: tf.Optimizer): Set<string> {
  return orders.get(optimizer) ?? orders.set(optimizer, new Set()).get(optimizer)!;
}

export function applyInOrder(optimizer: tf.Optimizer, gradients: tf.NamedTensorMap): void {
  const order = orderOf(optimizer);
  for (const name of Object.keys(gradients)) order.add(name);
  optimizer.applyGradients(Array.from(order, (name) => ({ name, tensor: gradients[name] ?? null })));
}

/** Where an optimizer keeps one moment of one variable. It makes these only when it first needs them. */
export interface Moment {
  current: tf.Variable | undefined;
  /** Puts a variable in its place, or leaves that empty. */
  replace(variable: tf.Variable | undefined): void;
}

/** A stock optimizer's state by field: one variable, or a moment for each variable's name. */
export function optimizerState(optimizer: tf.Optimizer): Map<string, tf.Variable | ((name: string) => Moment)> {
  const order = orderOf(optimizer);
  const positions = new Map([...order].map((name, position) => [name, position]));
  const momentIn = (slots: Slot[], field: string, name: string): Moment => ({
    current: slots[positions.get(name) ?? -1]?.variable,
    replace(variable) {
      if (!variable) return void Reflect.deleteProperty(slots, positions.get(name)!);
      if (!order.has(name)) positions.set(name, order.add(name).size - 1);
      slots[positions.get(name)!] = { originalName: `${name}/${field}`, variable };
    },
  });
  const state: ReturnType<typeof optimizerState> = new Map();
  for (const [field, value] of Object.entries(optimizer)) {
    if (Array.isArray(value)) state.set(field, (name) => momentIn(value, field, name));
    else if (typeof value === 'object' && value instanceof tf.Variable) state.set(field, value);
  }
  return state;
}

/**
 * The same state by field and position, as circuits' checkpoints name it. Adam's own `getWeights` and `setWeights` do
 * not give back the same rounding.
 */
export function slotsOf(optimizer: tf.Optimizer): Map<string, tf.Variable> {
  const slots = new Map<string, tf.Variable>();
  for (const [field, value] of Object.entries(optimizer)) {
    [value].flat().forEach((item, index) => {
      const variable: unknown = item instanceof tf.Tensor ? item : item?.variable;
      if (variable instanceof tf.Variable) slots.set(`${field}/${index}`, variable);
    });
  }
  return slots;
}

/** Undoes the making of a variable, so that the optimizer's next step makes it afresh. */
export function dropSlot(optimizer: tf.Optimizer, name: string, slot: tf.Variable): void {
  const [field, index] = name.split('/');
  const list: unknown = Reflect.get(optimizer, field);
  if (Array.isArray(list) && Reflect.deleteProperty(list, index)) slot.dispose();
}

/** The count of steps, and the rate as a number and as SGD's tensor. */
const NOT_TRACED = ['iterations_', 'learningRate', 'c'];

/** All that a trace of the update bakes in: the settings, and which variables hold the state. */
export function bakedIn(optimizer: tf.Optimizer): unknown[] {
  const found: unknown[] = [];
  for (const [name, field] of Object.entries(optimizer)) {
    if (Array.isArray(field)) for (const slot of field) found.push((slot as Slot | undefined)?.variable.id);
    else if (!NOT_TRACED.includes(name)) found.push(field);
  }
  return found;
}

/**
 * Advances a stock optimizer's moments, and gives how far it would move each variable at `rate`. The variables are
 * left for the caller to assign.
 *
 * The optimizers read their rate as a number, which a trace would bake in. But each only adds to a variable, in
 * proportion to the rate: so it is run on zeros, with a rate of 1.
 */
export function movesOf(optimizer: tf.Optimizer, gradients: tf.NamedTensorMap, rate: tf.Tensor): tf.Tensor[] {
  const variables = Object.keys(gradients).map((name) => variablesByName()[name]);
  const fields = fieldsOf(optimizer);
  const { learningRate, c } = fields;
  // RMSProp's momentum remembers earlier rates, and it alone takes a tensor.
  const takesRate = optimizer.constructor === tf.RMSPropOptimizer;
  for (const variable of variables) variable.assign(tf.zerosLike(variable));
  Object.assign(fields, { learningRate: takesRate ? rate : 1 }, c && { c: tf.scalar(-1) });
  try {
    applyInOrder(optimizer, gradients);
  } finally {
    Object.assign(fields, { learningRate }, c && { c });
  }
  return variables.map((variable) => tf.mul(variable, takesRate ? 1 : rate));
}
