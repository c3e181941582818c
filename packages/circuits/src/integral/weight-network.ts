import { ops, random, tf } from '@tensorweave/backend';
import { addInto } from '@tensorweave/circuit-core/internal';
import type { Seed } from '@tensorweave/host';
import { channelsOf, type Family, latentsOf, placesOf } from './latent-axes.js';

/** The standard deviation of the Fourier features' frequencies, in radians for each unit of a latent variable. */
const FREQUENCY = 7;
/** Adam moves each weight by about its rate, so a hidden layer that is wider than this needs a lower one. */
const FULL_RATE_WIDTH = 32;

/**
 * Gives a family's tensors as functions of their latent variables, which lie in (−1, 1). All share two hidden layers
 * over Fourier features and one linear head. Unless `heads` is 1, each adds a head of its own.
 */
export class WeightNetwork {
  /** The frequencies are not trainable. */
  readonly variables: Readonly<Record<string, tf.Variable>>;
  private layout?: { points: number; places?: Places };

  constructor(
    readonly family: Family,
    private readonly heads: number,
    hidden: number,
    seed: Seed,
  ) {
    const channels = channelsOf(family);
    let draws = 0;
    const drawn = (shape: number[], stddev: number, trainable = true): tf.Variable =>
      tf.tidy(() => tf.variable(ops.mul(random.normal(random.foldIn(seed, draws++), shape), stddev), trainable));
    this.variables = {
      frequencies: drawn([latentsOf(family) || 1, hidden], FREQUENCY, false),
      weight1: drawn([2 * hidden, hidden], 1 / Math.sqrt(hidden)),
      bias1: drawn([hidden], 0),
      weight2: drawn([hidden, hidden], 1 / Math.sqrt(hidden)),
      bias2: drawn([hidden], 0.5),
      head: drawn([1, channels, hidden], 1 / Math.sqrt(hidden)),
      ...(heads > 1 && { heads: drawn([heads, channels, hidden], 0.1 / Math.sqrt(hidden)) }),
    };
  }

  /** What learns, each with the factor of its learning rate. */
  get trained(): { variable: tf.Variable; rateFactor: number }[] {
    const { weight1, weight2, bias2 } = this.variables;
    const ofHidden = Math.min(1, FULL_RATE_WIDTH / bias2.size);
    return Object.values(this.variables)
      .filter(({ trainable }) => trainable)
      .map((variable) => ({ variable, rateFactor: variable === weight1 || variable === weight2 ? ofHidden : 1 }));
  }

  /** `[heads · channels, grid points]`, at the midpoints of `points` equal steps. Call it in a `tidy`. */
  evaluate(points: number): tf.Tensor {
    const { frequencies, weight1, bias1, weight2, bias2, head, heads } = this.variables;
    const angles = ops.matMul(grid(points, latentsOf(this.family)), frequencies);
    const first = tf.tanh(ops.add(ops.matMul(ops.concat([ops.cos(angles), ops.sin(angles)], 1), weight1), bias1));
    const second = tf.tanh(ops.add(ops.matMul(first, weight2), bias2));
    return ops.matMul(tf.reshape(heads ? ops.add(heads, head) : head, [-1, bias2.size]), second, false, true);
  }

  /** Cuts what `evaluate` gives into the family's tensors, which may share their memory. Call it in a `tidy`. */
  spread(points: number, take: (id: string, values: Float32Array) => unknown, output = this.evaluate(points)): void {
    const [all, places] = [output.dataSync<'float32'>(), this.placesAt(points)];
    const tensors = this.byHead(all).map((part) => (places ? gather(part, places.ofEntries) : part));
    this.family.ids.forEach((id, n) => take(id, tensors[n % this.heads]));
  }

  /** The gradient of what `evaluate` gives, from those of the tensors. */
  collect(points: number, gradients: ReadonlyMap<string, Float32Array>): Float32Array {
    const [{ ids }, places] = [this.family, this.placesAt(points)];
    const all = new Float32Array(this.heads * gradients.get(ids[0])!.length);
    const parts = this.byHead(all);
    ids.forEach((id, n) => addInto(parts[n % this.heads], gradients.get(id)!));
    if (places) for (const part of parts) part.set(gather(part, places.ofOutputs));
    return all;
  }

  private byHead(all: Float32Array): Float32Array[] {
    const size = all.length / this.heads;
    return Array.from({ length: this.heads }, (_, head) => all.subarray(head * size, (head + 1) * size));
  }

  /** Nothing if a tensor is laid out as the network gives it. */
  private placesAt(points: number): Places | undefined {
    if (this.layout?.points === points) return this.layout.places;
    const ofEntries = placesOf(this.family, points);
    const ofOutputs = new Int32Array(ofEntries.length);
    ofEntries.forEach((place, entry) => (ofOutputs[place] = entry));
    const inOrder = ofEntries.every((place, entry) => place === entry);
    this.layout = { points, places: inOrder ? undefined : { ofEntries, ofOutputs } };
    return this.layout.places;
  }
}

/** Where each entry of a tensor is in the network's output, and the reverse. */
type Places = Record<'ofEntries' | 'ofOutputs', Int32Array>;

function gather(values: Float32Array, places: Int32Array): Float32Array {
  const gathered = new Float32Array(places.length);
  for (let i = 0; i < places.length; i++) gathered[i] = values[places[i]];
  return gathered;
}

/** `[points ^ latents, latents]`, or one zero without latents. */
function grid(points: number, latents: number): tf.Tensor {
  if (latents === 0) return tf.zeros([1, 1]);
  const coordinates = Float32Array.from({ length: points ** latents * latents }, (_, i) => {
    const step = Math.floor(Math.floor(i / latents) / points ** (latents - 1 - (i % latents))) % points;
    return (2 * step + 1) / points - 1;
  });
  return tf.tensor(coordinates, [points ** latents, latents]);
}
