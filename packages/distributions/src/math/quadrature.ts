const ORDER = 32;

/** The Legendre polynomial of that order at x, and its slope. */
function legendre(x: number): [number, number] {
  let [previous, value] = [1, x];
  for (let n = 2; n <= ORDER; n++) [previous, value] = [value, ((2 * n - 1) * x * value - (n - 1) * previous) / n];
  return [value, (ORDER * (x * value - previous)) / (x * x - 1)];
}

let rule: { nodes: number[]; weights: number[] } | undefined;

/** The 32-point Gauss-Legendre rule on [0, 1]. It integrates a bell over ±6 deviations to float32 accuracy. */
export function gaussLegendre(): { nodes: number[]; weights: number[] } {
  if (rule) return rule;
  rule = { nodes: [], weights: [] };
  for (let i = 0; i < ORDER; i++) {
    let root = -Math.cos((Math.PI * (i + 0.75)) / (ORDER + 0.5));
    for (let step = 0; step < 5; step++) {
      const [value, slope] = legendre(root);
      root -= value / slope;
    }
    rule.nodes.push((1 + root) / 2);
    rule.weights.push(1 / ((1 - root * root) * legendre(root)[1] ** 2));
  }
  return rule;
}
