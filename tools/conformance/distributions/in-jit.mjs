// Runs the suite inside jit: it rewrites the cases, and hands them to run.mjs with the same options.
// Every tensor of a case becomes an argument, so nothing is computed while tracing. A gradient case runs twice: as the
// gradient of the jitted function, and as the jitted gradient.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isTensorSpec, load } from '../lib.mjs';

const { tf } = await load('@tensorweave/backend');
const { jit } = await load('@tensorweave/transforms');

// The case format can call methods, which is how a case reaches these two.
Object.assign(Function.prototype, {
  callJitted(inputs) {
    return jit(this)(inputs);
  },
  gradientsAt(named) {
    const withNames = (tensors) => Object.fromEntries(Object.keys(named).map((name, i) => [name, tensors[i]]));
    return withNames(tf.grads((...tensors) => this(withNames(tensors)))(Object.values(named)));
  },
});

const mapValues = (object, f) => Object.fromEntries(Object.entries(object).map(([k, v]) => [k, f(v, k)]));
const field = (owner, key) => ({ on: { var: owner }, get: key });

/** `body`, with each name of `bindings` standing for its expression. */
const withBindings = (bindings, body) =>
  Object.entries(bindings).reduce(
    (inner, [name, value]) => ({ on: { fn: name, body: inner }, call: 'call', args: [null, value] }),
    body,
  );

/** `expression` as a call of a jitted function, whose arguments are its tensors and the variables `outer`. */
function jitted(expression, outer = {}) {
  const inputs = [];
  const argument = (node) => field('inputs', inputs.push(node) - 1);
  const lift = (node) => {
    if (node === null || typeof node !== 'object') return node;
    if (isTensorSpec(node)) return argument(node);
    return Array.isArray(node) ? node.map(lift) : mapValues(node, lift);
  };
  const body = withBindings(mapValues(outer, argument), lift(expression));
  return { on: { fn: 'inputs', body }, call: 'callJitted', args: [inputs] };
}

function rewrite(testCase) {
  const { id, check = 'value', let: bindings = {}, value, expect } = testCase;
  if (check === 'value') return { ...testCase, let: {}, value: jitted(withBindings(bindings, value)) };
  if (check === 'draws') {
    const seed = { call: 'random.key', args: [{ var: 'seed' }] };
    return { ...testCase, let: {}, value: jitted(withBindings(bindings, value), { seed }) };
  }
  if (check !== 'gradient') return [];
  const variables = mapValues(expect, (_, name) => ({ var: name }));
  const others = Object.fromEntries(Object.entries(bindings).filter(([name]) => !(name in expect)));
  const forward = withBindings(others, value);
  const ofNamed = { fn: 'named', body: withBindings(mapValues(expect, (_, name) => field('named', name)), forward) };
  const gradients = { on: ofNamed, call: 'gradientsAt', args: [variables] };
  return [
    { ...testCase, id: `${id} grad(jit)`, value: jitted(forward, variables) },
    { ...testCase, id: `${id} jit(grad)`, check: 'value', value: jitted(gradients, variables) },
  ];
}

const { cases } = JSON.parse(readFileSync(new URL('./cases.json', import.meta.url), 'utf8'));
const folder = mkdtempSync(join(tmpdir(), 'tensorweave-'));
try {
  const file = join(folder, 'cases.json');
  writeFileSync(file, JSON.stringify({ cases: cases.flatMap(rewrite) }));
  process.argv.push(file);
  await import('./run.mjs');
} finally {
  rmSync(folder, { recursive: true });
}
