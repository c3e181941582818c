// From tensors to what the steps read, and from counts to new tensors. A thread takes one unit's column of a tensor.
import { type Kernel, LEAST_LOG2, MOST_LOG2, unitKernel } from './kernel.js';

export const LINKS = ['identity', 'softmax', 'exp', 'sigmoid', 'softplus', 'scaledSigmoid'] as const;

const DECLARATIONS = /* wgsl */ `
${LINKS.map((link, i) => `const ${link.toUpperCase()} = ${i}u;`).join('\n')}
struct Link { kind: u32, low: f32, high: f32 }
const MINUS_INFINITY_BITS = 0xff800000u;
const LOWEST = -1e30;

fn refuse() { weights[0] = 1; }
fn noteVanishing(link: Link, factor: f32) {
  if ((link.kind == IDENTITY || link.kind == SCALEDSIGMOID) && factor < 0x1p-32) { weights[1] = 1; }
}

fn tensorAt(at: u32) -> f32 {
  let bits = state[at];
  if (bits == MINUS_INFINITY_BITS) { return LOWEST; }
  if (isHuge(bits)) { refuse(); return 0; }
  return bitcast<f32>(bits);
}

fn ln(x: f32) -> f32 { return logOfNormal(max(x, 0x1p-126)); }
/** For x from 0 to 1. The logarithm of 1 + x would lose a small x. */
fn log1p(x: f32) -> f32 { return select(ln(1 + x), x * (1 - x * (0.5 - x * (1.0 / 3 - x * (0.25 - x / 5)))), x < 0.07); }
fn plain(x: Wide) -> f32 { return relative(x, 0); }
fn fromLog(x: f32) -> Wide { return fromLog2(min(x, 1e3) * LOG2E); }
fn sigmoid(x: f32) -> Wide { return times(fromLog(min(x, 0)), wide(1 / (1 + plain(fromLog(-abs(x)))), 0)); }
fn logit(p: f32) -> f32 {
  if (p <= 0 || p >= 1) { return select(37.0, -37.0, p <= 0); }
  return ln(p) - ln(1 - p);
}

/** What a value of a tensor stands for. */
fn linked(link: Link, x: f32) -> f32 {
  switch link.kind {
    case EXP: { return plain(fromLog(x)); }
    case SIGMOID: { return plain(sigmoid(x)); }
    case SOFTPLUS: { return max(x, 0) + log1p(plain(fromLog(-abs(x)))); }
    case SCALEDSIGMOID: { return link.low + (link.high - link.low) * plain(sigmoid(x)); }
    default: { return x; }
  }
}
/** The same for a weight or probability, however small. */
fn linkedFactor(link: Link, x: f32) -> Wide {
  if (link.kind == EXP || (link.kind == SOFTPLUS && x < -40)) { return fromLog(x); }
  if (link.kind == SIGMOID) { return sigmoid(x); }
  let factor = linked(link, x);
  let bits = bitcast<u32>(factor);
  if (factor < 0 || bits > 0x80000000) { refuse(); }
  if (bits < 0x800000) { return wide(f32(bits), -149); }
  return wide(factor, 0);
}
fn slope(link: Link, x: f32) -> f32 {
  switch link.kind {
    case EXP: { return plain(fromLog(x)); }
    case SOFTPLUS: { return plain(sigmoid(x)); }
    case SIGMOID, SCALEDSIGMOID: { return (link.high - link.low) * plain(times(sigmoid(x), sigmoid(-x))); }
    default: { return 1; }
  }
}

fn setWeight(at: u32, value: Wide) {
  if (value.m > 0 && value.e < ${LEAST_LOG2}) { weights[at] = f32(value.e) + log2(value.m); }
  else { weights[at] = plain(value); }
}

/** Gives a tensor the value that stands for y. */
fn assign(at: u32, link: Link, y: f32) {
  var x = y;
  switch link.kind {
    case SOFTMAX, EXP: { state[at] = logOfWeight(y); return; }
    case SOFTPLUS: {
      let series = y * (1 - y / 2 * (1 - y / 3 * (1 - y / 4 * (1 - y / 5 * (1 - y / 6)))));
      x = y + ln(select(1 - plain(fromLog(-y)), series, y < 0.2));
    }
    case SIGMOID, SCALEDSIGMOID: { x = logit(select(0.5, (y - link.low) / (link.high - link.low), link.high > link.low)); }
    default: {}
  }
  state[at] = bitcast<u32>(x);
}

/** One step of Adam, from the derivative of Σ log f. */
fn adam(at: u32, derivative: f32) {
  let means = at + tile.stateSize;
  let squares = means + tile.stateSize;
  let gradient = derivative * tile.gradientScale;
  let next = adamMoments(bitcast<f32>(state[means]), bitcast<f32>(state[squares]), gradient, tile.beta1, tile.beta2);
  state[means] = bitcast<u32>(next.mean);
  state[squares] = bitcast<u32>(next.square);
  if (state[at] == MINUS_INFINITY_BITS) { return; }
  state[at] = bitcast<u32>(adamValue(bitcast<f32>(state[at]), next.mean, next.square, tile.stepSize, tile.epsilon));
}

fn power(base: Wide, exponent: u32) -> Wide {
  var result = ONE;
  var square = base;
  for (var rest = exponent; rest > 0; rest >>= 1) {
    if ((rest & 1) != 0) { result = times(result, square); }
    square = times(square, square);
  }
  return result;
}
fn complement(link: Link, x: f32) -> Wide {
  if (link.kind == SIGMOID) { return sigmoid(-x); }
  return linkedFactor(Link(IDENTITY, 0, 1), 1 - linked(link, x));
}

/** A count summed over the layers that read a tensor, whose list has a pair for each: its counts, and one more word. */
fn pooled(list: u32, listEnd: u32, offset: u32) -> f32 {
  var total = 0.0;
  for (var i = list; i < listEnd; i += 2) { total += sums[plan[i] + offset]; }
  return total;
}
/** Σ flow · (x − mean) over the layers in a mean's list, whose second word is where their standard deviations are. */
fn pooledDistance(list: u32, listEnd: u32, units: u32, k: u32, overVariance: bool) -> f32 {
  var total = 0.0;
  for (var i = list; i < listEnd; i += 2) {
    let stddev = weights[plan[i + 1] + k];
    total += sums[plan[i] + units + k] * select(stddev, 1 / stddev, overVariance);
  }
  return total;
}
`;

const FIELDS = ['height', 'tensor', 'derived', 'linkKind', 'low', 'high'] as const;
export type TensorField = (typeof FIELDS)[number] | 'units';

const tensorKernel = (name: string, body: string): Kernel<TensorField> =>
  unitKernel(name, FIELDS, `let link = Link(linkKind, bitcast<f32>(low), bitcast<f32>(high));${body}`, DECLARATIONS);

/** After a row has failed, no step changes anything until the CPU has redone that row's. */
const updateKernel = (name: string, body: string): Kernel<TensorField> =>
  tensorKernel(name, `if (atomicLoad(&slots[0]) != 0) { return; }${body}`);

const EACH_ENTRY = 'for (var at = k; at < height * units; at += units)';

const deriveSimplex = tensorKernel(
  'deriveSimplex',
  /* wgsl */ `
  var mass = ZERO;
  if (link.kind == SOFTMAX) {
    var greatest = LOWEST;
    ${EACH_ENTRY} { greatest = max(greatest, tensorAt(tensor + at)); }
    if (greatest == LOWEST) { refuse(); }
    var total = 0.0;
    ${EACH_ENTRY} { total += plain(fromLog(tensorAt(tensor + at) - greatest)); }
    ${EACH_ENTRY} { setWeight(derived + at, times(fromLog(tensorAt(tensor + at) - greatest), wide(1 / total, 0))); }
    mass = ONE;
  } else {
    ${EACH_ENTRY} {
      let weight = linkedFactor(link, tensorAt(tensor + at));
      if (weight.e >= ${MOST_LOG2}) { refuse(); }
      noteVanishing(link, plain(weight));
      setWeight(derived + at, weight);
      mass = plus(mass, weight);
    }
  }
  setWeight(derived + height * units + k, mass);`,
);

/** The row after the last has the flow of gaps, which the entries share. */
const updateSimplex = updateKernel(
  'updateSimplex',
  /* wgsl */ `
  let mass = weightAt(derived + height * units + k);
  let ofGaps = tile.missingWeight * pooled(list, listEnd, height * units + k);
  var total = ofGaps;
  ${EACH_ENTRY} { total += pooled(list, listEnd, at); }
  let smoothed = total + f32(height) * tile.pseudocount;
  if (tile.isAdam == 0 && smoothed < 0x1p-100) { return; }
  ${EACH_ENTRY} {
    let weight = plainWeightAt(derived + at);
    let count = pooled(list, listEnd, at) + ofGaps * share(weightAt(derived + at), mass);
    if (tile.isAdam == 0) { assign(tensor + at, link, emValue(weight, count + tile.pseudocount, smoothed, tile.stepSize)); }
    else if (link.kind == SOFTMAX) { adam(tensor + at, softmaxGradient(count, weight, total)); }
    else if (weight > 0) { adam(tensor + at, count * (slope(link, tensorAt(tensor + at)) / weight)); }
    else { adam(tensor + at, count); }
  }`,
);

/** Makes one layer's table, of `height` values. */
export const deriveBinomial = tensorKernel(
  'deriveBinomial',
  /* wgsl */ `
  let p = linkedFactor(link, tensorAt(tensor + k));
  let q = complement(link, tensorAt(tensor + k));
  noteVanishing(link, min(plain(p), plain(q)));
  var choices = ONE;
  for (var x = 0u; x < height; x++) {
    setWeight(derived + x * units + k, times(choices, times(power(p, x), power(q, height - 1 - x))));
    choices = times(choices, wide(f32(height - 1 - x) / f32(x + 1), 0));
  }
  weights[derived + height * units + k] = 1;`,
);

/** A layer's second word is its number of trials. */
const updateBinomial = updateKernel(
  'updateBinomial',
  /* wgsl */ `
  let value = tensorAt(tensor + k);
  let chances = vec2f(linked(link, value), plain(complement(link, value)));
  var outcomes = vec2f();
  for (var i = list; i < listEnd; i += 2) {
    let trials = plan[i + 1];
    for (var x = 0u; x <= trials; x++) { outcomes += sums[plan[i] + x * units + k] * vec2f(f32(x), f32(trials - x)); }
    outcomes += tile.missingWeight * sums[plan[i] + (trials + 1) * units + k] * f32(trials) * chances;
  }
  if (tile.isAdam != 0) {
    let byLogit = outcomes.x * chances.y - outcomes.y * chances.x;
    let factor = slope(link, value) / max(chances.x * chances.y, 0x1p-100);
    adam(tensor + k, byLogit * select(factor, 1, link.kind == SIGMOID));
    return;
  }
  outcomes += tile.pseudocount;
  let total = outcomes.x + outcomes.y;
  if (total < 0x1p-100) { return; }
  let p = emValue(chances.x, outcomes.x, total, tile.stepSize);
  let q = emValue(chances.y, outcomes.y, total, tile.stepSize);
  if (link.kind == SIGMOID && min(p, q) > 0x1p-100) { state[tensor + k] = bitcast<u32>(ln(p) - ln(q)); }
  else { assign(tensor + k, link, p); }`,
);

const deriveMean = tensorKernel(
  'deriveMean',
  /* wgsl */ `
  let mean = linked(link, tensorAt(tensor + k));
  if (abs(mean) > 0x1p40) { refuse(); }
  weights[derived + k] = mean;`,
);

const updateMean = updateKernel(
  'updateMean',
  /* wgsl */ `
  let distance = pooledDistance(list, listEnd, units, k, tile.isAdam != 0);
  let flow = pooled(list, listEnd, k);
  if (tile.isAdam != 0) { adam(tensor + k, distance * slope(link, tensorAt(tensor + k))); }
  else if (flow >= 0x1p-100) { assign(tensor + k, link, weights[derived + k] + emValue(0, distance, flow, tile.stepSize)); }`,
);

const deriveStddev = tensorKernel(
  'deriveStddev',
  /* wgsl */ `
  let stddev = linked(link, tensorAt(tensor + k));
  if (stddev < 0x1p-40 || stddev > 0x1p40) { refuse(); }
  weights[derived + k] = stddev;`,
);

/** A layer's second word is the list of its mean, if that learns: a variance is taken about the new mean. */
const updateStddev = updateKernel(
  'updateStddev',
  /* wgsl */ `
  let old = weights[derived + k];
  let flow = pooled(list, listEnd, k);
  var squares = pooled(list, listEnd, 2 * units + k);
  if (tile.isAdam != 0) {
    adam(tensor + k, (squares - flow) / old * slope(link, tensorAt(tensor + k)));
    return;
  }
  for (var i = list; i < listEnd; i += 2) {
    let means = plan[i + 1];
    if (means == NONE) { continue; }
    let meansEnd = means + plan[means - 1];
    let shift = pooledDistance(means, meansEnd, units, k, false) / max(pooled(means, meansEnd, k), 0x1p-100) / old;
    squares += shift * (shift * sums[plan[i] + k] - 2 * sums[plan[i] + units + k]);
  }
  let growth = select(1, emValue(1, squares, flow, tile.stepSize), flow >= 0x1p-100);
  assign(tensor + k, link, max(tile.minStddev, old * sqrt(max(growth, 0))));`,
);

export const DERIVE = { simplex: deriveSimplex, mean: deriveMean, stddev: deriveStddev };
export const UPDATE = { simplex: updateSimplex, binomial: updateBinomial, mean: updateMean, stddev: updateStddev };
