// node compare-compiled.mjs table|plain|circuit FOLDER: compiles a model, and prints its answers beside the original's.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { run } from '@tensorweave/cli';

const [kind, folder] = process.argv.slice(2);

async function compiled(model) {
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  writeFileSync(join(folder, 'saved'), model.toBytes());
  await run(['compile', join(folder, 'saved'), '--out', folder]);
  return (await import(pathToFileURL(join(folder, 'model.js')))).load();
}

/** Dates, amounts, a formula and a lookup, so that the modules that other models leave out are needed. */
async function table() {
  const { TableModel } = await import('@tensorweave/tables');
  const rows = Array.from({ length: 150 }, (_, i) => {
    const [count, price, town] = [1 + ((i * 7) % 9), 3 + ((i * 13) % 31), (i * i) % 7];
    const day = new Date(Date.UTC(2020, 0, 1 + ((i * 37) % 300))).toISOString().slice(0, 10);
    return { count, price: `$${price}`, total: count * price, town: `t${town}`, north: town < 2, day };
  });
  const original = await TableModel.fit(rows, { units: 3, epochs: 3, onNotice() {} });
  const some = rows.slice(0, 6).map((row, i) => ({ ...row, [Object.keys(row)[i]]: null }));
  const ask = (model) => ({
    relations: model.relations,
    score: [...model.score([...some, ...rows, ...rows, ...rows, ...rows])],
    impute: model.impute(some),
    draws: model.impute(some, { estimate: 'draw', seed: 2 }),
    ranges: [5, 20].map((atLeast) => model.query('day', { where: { price: { atLeast }, north: true } }).mean),
    sample: model.sample({ count: 4, given: { town: 't1' } }),
    anomaly: model.anomaly(some),
    outliers: model.outliers(some),
  });
  return { original: ask(original), compiled: ask(await compiled(original)) };
}

/** No relations and no other members, so that the least is left of the code. */
async function plain() {
  const { TableModel } = await import('@tensorweave/tables');
  const rows = Array.from({ length: 90 }, (_, i) => ({ size: (i * 7) % 23, mass: Math.sqrt(i), kind: `k${i % 3}` }));
  const original = await TableModel.fit(rows, { units: 3, epochs: 3, relations: false, members: [] });
  const some = [{ size: 4 }, { mass: 2.5, kind: 'k1' }];
  const where = { size: { above: 9 }, kind: ['k0', 'k2'] };
  const refusal = (ask) => {
    try {
      return ask();
    } catch (error) {
      return error.message;
    }
  };
  const ask = (model) => ({
    impute: model.impute(some),
    intervals: model.intervals(some).high.toRecords(),
    predict: model.predict(some, { target: 'mass', reasons: 1 }),
    within: model.query('size', { where }),
    probability: model.probability({ mass: { below: 4 } }, { where }),
    sample: model.sample({ count: 4, where }),
    anomaly: model.anomaly(rows.slice(0, 4)),
    logDomainRows: model.logDomainRows,
    impossible: refusal(() => model.sample({ where: { size: { above: 99 } } })),
    afterwards: [...model.score(some)],
  });
  return { original: ask(original), compiled: ask(await compiled(original)) };
}

/** Mixing sums, Kronecker products and every kind of input. The last row is too improbable for float32. */
async function circuit() {
  const { compile, randomBinaryTree, regionCircuit } = await import('@tensorweave/circuits');
  const input = [{ type: 'categorical', categories: 4 }, { type: 'gaussian' }, { type: 'binomial', trials: 5 }];
  const regions = randomBinaryTree(3, { repetitions: 3, seed: 0 });
  const original = await compile(regionCircuit(regions, { units: 3, layer: 'tucker', input }));
  const x = [
    [1, 0.5, 2],
    [null, -1, null],
    [3, null, 0],
    [null, 90, 1],
  ];
  const flat = (result) => Array.from(result.dataSync?.() ?? result.data ?? result);
  const ask = (model) => ({
    forward: flat(model.forward(x)),
    logProb: flat(model.logProb(x)),
    marginals: flat(model.marginals(x)),
    mpe: flat(model.mpe(x)),
    complete: flat(model.complete(x, { seed: 4 })),
    sample: flat(model.sample({ seed: 1, count: 3, evidence: x[1] })),
  });
  return { original: ask(original), compiled: ask(await compiled(original)) };
}

console.log(JSON.stringify(await { table, plain, circuit }[kind]()));
