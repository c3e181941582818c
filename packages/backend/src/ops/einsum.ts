import { InputError } from '@tensorweave/host/internal';
import { tensorOf } from '../engine/host-data.js';
import { range, showShape, sizeOf } from '../shapes.js';
import { tf } from '../tf.js';
import { mul } from './arithmetic.js';
import { broadcastTo, sum } from './broadcast.js';
import { toNumbers } from './convert.js';
import type { Numeric } from './convert.js';
import { gather } from './gather.js';
import { matMul } from './mat-mul.js';
import { transpose } from './transpose.js';

/** A tensor with a label for each axis. The axes under `...` are labelled by their distance from its end. */
interface Term {
  tensor: tf.Tensor;
  labels: string[];
}

type Sizes = Map<string, number>;

function labelsOf(text: string, spareAxes: number): string[] {
  const [before, after] = text.split('...');
  const spare = after === undefined ? [] : range(Math.max(0, spareAxes)).reverse();
  return [...before, ...spare.map((distance) => `.${distance}`), ...(after ?? '')];
}

function parse(equation: string, tensors: tf.Tensor[]): { terms: Term[]; output: string[]; sizes: Sizes } {
  const fail = (reason: string): never => {
    throw new InputError(
      `einsum '${equation}' on ${tensors.map(({ shape }) => showShape(shape)).join(', ')}: ${reason}.`,
    );
  };
  const [left, right, extra] = equation.replaceAll(' ', '').split('->');
  const texts = left.split(',');
  const wellFormed = (text: string): boolean => /^[a-z]*(\.\.\.[a-z]*)?$/i.test(text);
  if (extra !== undefined || ![...texts, right ?? ''].every(wellFormed)) fail("write it like 'ij,jk->ik'");
  if (texts.length !== tensors.length) fail(`it names ${texts.length} operands`);

  const sizes: Sizes = new Map();
  const terms = tensors.map((tensor, i) => {
    const labels = labelsOf(texts[i], tensor.rank - texts[i].replace('...', '').length);
    if (labels.length !== tensor.rank) fail(`'${texts[i]}' does not fit the rank ${tensor.rank}`);
    labels.forEach((label, axis) => {
      const [known, length] = [sizes.get(label) ?? 1, tensor.shape[axis]];
      if (known !== 1 && length !== 1 && known !== length) fail(`an axis has both ${known} and ${length} values`);
      sizes.set(label, length === 1 ? known : length);
    });
    return { tensor, labels };
  });

  const letters = [...left.replaceAll(/[.,]/g, '')];
  const once = letters.filter((letter) => letters.indexOf(letter) === letters.lastIndexOf(letter)).sort();
  const output = labelsOf(right ?? `...${once.join('')}`, [...sizes.keys()].filter((label) => label[0] === '.').length);
  if (!output.every((label, i) => sizes.has(label) && output.indexOf(label) === i)) {
    fail('each output label must come from an operand, and appear once');
  }
  return { terms, output, sizes };
}

/** The term's axes in the order of `groups`, with each group merged into one axis. */
function arrange({ tensor, labels }: Term, groups: string[][], sizes: Sizes): tf.Tensor {
  const order = groups.flat().map((label) => labels.indexOf(label));
  const moved = transpose(tensor, order);
  return tf.reshape(
    moved,
    groups.map((group) => sizeOf(group.map((label) => sizes.get(label)!))),
  );
}

/** Takes the diagonal of each repeated label, and sums over the labels that are not `needed`. */
function simplify(term: Term, needed: string[], sizes: Sizes): Term {
  let { labels } = term;
  let tensor = broadcastTo(
    term.tensor,
    labels.map((label) => sizes.get(label)!),
  );
  for (let second = labels.length - 1; second > 0; second--) {
    const first = labels.indexOf(labels[second]);
    if (first === second) continue;
    const length = tensor.shape[first];
    const order = range(labels.length)
      .toSpliced(second, 1)
      .toSpliced(first + 1, 0, second);
    const merged = tensor.shape.toSpliced(second, 1).with(first, length * length);
    const diagonal = tensorOf(
      Int32Array.from({ length }, (_, i) => i * (length + 1)),
      [length],
    );
    tensor = gather(tf.reshape(transpose(tensor, order), merged), diagonal, first);
    labels = labels.toSpliced(second, 1);
  }
  const dropped = range(labels.length).filter((axis) => !needed.includes(labels[axis]));
  return {
    tensor: dropped.length > 0 ? sum(tensor, dropped) : tensor,
    labels: labels.filter((label) => needed.includes(label)),
  };
}

function contract(first: Term, second: Term, needed: string[], sizes: Sizes): Term {
  const a = simplify(first, [...needed, ...second.labels], sizes);
  const b = simplify(second, [...needed, ...first.labels], sizes);
  const common = a.labels.filter((label) => b.labels.includes(label));
  const batch = common.filter((label) => needed.includes(label));
  const summed = common.filter((label) => !needed.includes(label));
  const [rows, columns] = [a, b].map(({ labels }) => labels.filter((label) => !common.includes(label)));
  const combine = summed.length > 0 ? matMul : mul;
  const product = combine(arrange(a, [batch, rows, summed], sizes), arrange(b, [batch, summed, columns], sizes));
  const labels = [...batch, ...rows, ...columns];
  return {
    tensor: tf.reshape(
      product,
      labels.map((label) => sizes.get(label)!),
    ),
    labels,
  };
}

/** NumPy's `einsum`, with any number of operands, `...` and repeated labels. Operands contract from left to right. */
export function einsum(equation: string, ...operands: Numeric[]): tf.Tensor {
  return tf.tidy(() => {
    const { terms, output, sizes } = parse(equation, operands.map(toNumbers));
    const product = terms.reduce((done, term, i) => {
      const later = terms.slice(i + 1).flatMap(({ labels }) => labels);
      return contract(done, term, [...output, ...later], sizes);
    });
    return arrange(
      simplify(product, output, sizes),
      output.map((label) => [label]),
      sizes,
    );
  });
}
