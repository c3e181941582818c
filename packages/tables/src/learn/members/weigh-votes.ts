import type { ColumnModel } from '../../columns/column-model.js';
import { isNumeric } from '../../columns/number-model.js';
import type { Vote } from '../../estimators/estimator.js';

/** A column's own cells are few, so its weights also heed columns of its kind, as if those were so many more cells. */
const CELLS_OF_PEERS = 100;
/** Draws the weights towards equal ones, as so many cells would on which the members err independently. */
const CELLS_OF_DOUBT = 10;
const STEPS = 10;

/** Every way to deal `total` steps to `count` members. */
function dealings(total: number, count: number): number[][] {
  if (count === 1) return [[total]];
  const firsts = Array.from({ length: total + 1 }, (_, i) => total - i);
  return firsts.flatMap((first) => dealings(total - first, count - 1).map((rest) => [first, ...rest]));
}

/** The products of the members' errors on one column, from which follows the squared error of any weighted mean of them. */
export class Errors {
  count = 0;
  private readonly products: Float64Array;
  /** Over the cells, the squares of the loss of equal weights. */
  private squaredLosses = 0;

  constructor(
    readonly model: ColumnModel,
    private readonly members: number,
  ) {
    this.products = new Float64Array(members * members);
  }

  add(votes: readonly Vote[], truth: number): void {
    const { model, members, products } = this;
    if (isNumeric(model) && !model.isOrdinary(truth)) return;
    const errors = votes.map((vote) =>
      vote.map((each, code) => each - (isNumeric(model) ? truth : Number(code === truth))),
    );
    let evenLoss = 0;
    for (let i = 0; i < products.length; i++) {
      const [first, second] = [errors[Math.floor(i / members)], errors[i % members]];
      const product = first.reduce((sum, error, code) => sum + error * second[code], 0);
      products[i] += product;
      evenLoss += product / products.length;
    }
    this.squaredLosses += evenLoss ** 2;
    this.count++;
  }

  /** The best weights, and their error over that of the first member. */
  weigh(peers: readonly Errors[]): { weights: number[]; narrowing: number } {
    const options = dealings(STEPS, this.members).map((steps) => steps.map((step) => step / STEPS));
    // Kish's effective count: where two rows of fifty make all the error, they alone choose the weights.
    const cells = this.evenLoss() ** 2 / this.squaredLosses || this.count;
    const losses = options.map(
      (weights) =>
        cells * this.relativeLoss(weights) +
        peers.reduce((sum, peer) => sum + (CELLS_OF_PEERS * peer.relativeLoss(weights)) / peers.length, 0) +
        weights.reduce((sum, weight) => sum + CELLS_OF_DOUBT * weight * weight, 0),
    );
    const weights = options[losses.indexOf(Math.min(...losses))] ?? options[0];
    return { weights, narrowing: Math.min(Math.sqrt(this.loss(weights) / this.products[0]) || 1, 1) };
  }

  private loss(weights: readonly number[]): number {
    return this.products.reduce(
      (sum, product, i) => sum + product * weights[Math.floor(i / this.members)] * weights[i % this.members],
      0,
    );
  }

  private evenLoss(): number {
    return this.products.reduce((sum, product) => sum + product) / this.products.length;
  }

  private relativeLoss(weights: readonly number[]): number {
    return this.loss(weights) / this.evenLoss() || 0;
  }
}
