export { circuit } from './circuit.js';
export { composite, mixture } from './combined.js';
export {
  bernoulli,
  beta,
  categorical,
  dirichlet,
  gamma,
  multivariateNormal,
  normal,
  oneHotCategorical,
  poisson,
  spline,
  tanhNormal,
} from './families.js';
