import { mean } from './mean.js';

/**
 * From the log-probabilities that two models give the same rows: the second's best share in a mixture with the first, and
 * the nats a row that this gains, less two standard errors. One row gives NaN for that.
 */
export function mixtureShare(first: Float64Array, second: Float64Array): { share: number; sureGain: number } {
  const ratios = second.map((log, row) => Math.exp(Math.min(log - first[row], 50)));
  let share = 0.5;
  for (let step = 0; step < 100; step++) {
    const odds = (1 - share) / share;
    let sum = 1;
    for (let row = 0; row < ratios.length; row++) sum += ratios[row] / (ratios[row] + odds);
    share = sum / (ratios.length + 2);
  }
  const gains = ratios.map((ratio) => Math.log(1 - share + share * ratio));
  const gain = mean(gains);
  return { share, sureGain: gain - 2 * Math.sqrt(mean(gains.map((each) => (each - gain) ** 2)) / (gains.length - 1)) };
}
