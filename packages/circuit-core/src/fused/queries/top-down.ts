// Queries that go up once, and then walk down from the output, taking one term of each sum on the way.
import { RandomStream, type Seed } from '@tensorweave/host';
import { accumulate, argMax, searchCumulative } from '../../search.js';
import { freeVariable } from '../../symbolic/layer.js';
import type { Evaluator } from '../evaluator.js';
import type { HostLayers } from '../layers/host-layers.js';
import { DiscreteUnits, type InputUnits } from '../layers/input-units.js';
import { shiftedExp } from '../log-domain/log-algebra.js';
import { impossibleRow, type RowView } from '../row-view.js';
import { type Rows, type SoftEvidence, softWeights } from '../rows.js';

interface Choices {
  term(position: number, unit: number): number;
  value(units: InputUnits, unit: number): number;
  /** One of `shares`, which may be overwritten. */
  pick(shares: Float64Array): number;
  soft(variable: number): Float32Array | undefined;
}

function chooseValue(choose: Choices, units: InputUnits, unit: number, variable: number): number {
  const factors = choose.soft(variable);
  if (!factors || !(units instanceof DiscreteUnits)) return choose.value(units, unit);
  const shares = new Float64Array(units.size).map((_, x) => Math.log(factors[x]) + units.logValue(unit, x));
  shiftedExp(shares, shares.length, shares);
  return choose.pick(shares);
}

const drawFrom =
  (stream: RandomStream) =>
  (shares: Float64Array): number =>
    searchCumulative(accumulate(shares, shares.length), shares.length, stream.uniform());

/** Fills the NaNs of the row that starts at `out[at]`. */
function descend(host: HostLayers, choose: Choices, out: Float32Array, at: number): void {
  const { layers, outputs } = host.circuit;
  for (const stack = [outputs[0], 0]; stack.length > 0;) {
    let unit = stack.pop()!;
    const position = stack.pop()!;
    const layer = layers[position];
    const { type, inputs } = layer;
    if (inputs.length === 0) {
      const variable = freeVariable(layer);
      if (variable !== undefined && Number.isNaN(out[at + variable]))
        out[at + variable] = chooseValue(choose, host.inputUnits(position), unit, variable);
      continue;
    }
    const { units } = layers[inputs[0]];
    if (type === 'sum') {
      const column = host.weights(position).column(unit, choose.term(position, unit));
      stack.push(inputs[Math.floor(column / units)], column % units);
    } else {
      for (let h = inputs.length - 1; h >= 0; h--) {
        stack.push(inputs[h], unit % units);
        if (type === 'kronecker') unit = Math.floor(unit / units);
      }
    }
  }
}

/** Gives how much each term adds to a unit of a sum, up to a factor, in a buffer that the next call reuses. */
export function termWeigher(host: HostLayers): (view: RowView, position: number, unit: number) => Float64Array {
  const buffers: Float64Array[] = [];
  return (view, position, unit) => {
    const weights = host.weights(position);
    if (weights.sparse) {
      const [{ starts, columns }, { layers }] = [weights.sparse, host.circuit];
      const [{ inputs }, count] = [layers[position], starts[unit + 1] - starts[unit]];
      const [{ units }, logs] = [layers[inputs[0]], (buffers[count] ??= new Float64Array(count))];
      for (let term = 0, i = starts[unit]; term < count; term++, i++) {
        const input = inputs[Math.floor(columns[i] / units)];
        logs[term] = Math.log(weights.values[i]) + view.logValue(input, columns[i] % units);
      }
      shiftedExp(logs, count, logs);
      return logs;
    }
    const out = (buffers[weights.terms] ??= new Float64Array(weights.terms));
    view.weigh(
      'values',
      host.circuit.layers[position].inputs,
      weights,
      unit * weights.terms,
      out,
      weights.mixing ? unit : undefined,
    );
    return out;
  };
}

function fillGaps(
  evaluator: Evaluator,
  x: Rows,
  purpose: 'trace' | 'traceMax',
  pick: (shares: Float64Array) => number,
  value: Choices['value'],
): Float32Array {
  const [out, weigh] = [x.data.slice(0, x.rows * x.columns), termWeigher(evaluator.host)];
  evaluator.sweep(x, {
    purpose,
    visit(row, view, logOutput) {
      if (logOutput === -Infinity) throw impossibleRow(row);
      descend(
        evaluator.host,
        {
          term: (position, unit) => pick(weigh(view, position, unit)),
          value,
          pick,
          soft: (v) => softWeights(x, row, v),
        },
        out,
        row * x.columns,
      );
    },
  });
  return out;
}

/** The completion of each row along the largest terms: the most probable one if the circuit is deterministic. */
export function mostProbable(evaluator: Evaluator, x: Rows): Float32Array {
  return fillGaps(evaluator, x, 'traceMax', argMax, (units, unit) => units.mode(unit));
}

/** One exact draw of each row's gaps. */
export function drawGaps(evaluator: Evaluator, x: Rows, seed: Seed): Float32Array {
  const stream = new RandomStream(seed);
  return fillGaps(evaluator, x, 'trace', drawFrom(stream), (units, unit) => units.draw(unit, stream));
}

/** `count` exact draws given one row. They share its upward pass, and the running totals of every sum they meet. */
export function drawMany(
  evaluator: Evaluator,
  evidence: Float32Array,
  count: number,
  seed: Seed,
  soft?: SoftEvidence,
): Float32Array {
  const [stream, weigh, columns] = [new RandomStream(seed), termWeigher(evaluator.host), evidence.length];
  const out = new Float32Array(count * columns);
  const totals: Float64Array[][] = evaluator.circuit.layers.map(() => []);
  const x = { data: evidence, rows: 1, columns, soft };
  evaluator.sweep(x, {
    purpose: 'trace',
    visit(row, view, logOutput) {
      if (logOutput === -Infinity) throw impossibleRow(row);
      const runningTotals = (shares: Float64Array): Float64Array => accumulate(shares.slice(), shares.length);
      const choose: Choices = {
        term(position, unit) {
          const running = (totals[position][unit] ??= runningTotals(weigh(view, position, unit)));
          return searchCumulative(running, running.length, stream.uniform());
        },
        value: (units, unit) => units.draw(unit, stream),
        pick: drawFrom(stream),
        soft: (variable) => softWeights(x, 0, variable),
      };
      for (let draw = 0; draw < count; draw++) {
        out.set(evidence, draw * columns);
        descend(evaluator.host, choose, out, draw * columns);
      }
    },
  });
  return out;
}
