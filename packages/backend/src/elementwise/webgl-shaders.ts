// GLSL promises little of its log, sin and cos: log(0) is undefined, a logarithm near 1 may have no right digit, and a
// sine may be off by 2⁻¹¹. These shaders keep float32's accuracy.
import { tf } from '../tf.js';

/** What is used of the webgl backend, whose package is optional. */
interface WebglBackend {
  runWebGLProgram(program: object, inputs: tf.TensorInfo[], dtype: tf.DataType, uniforms: number[][]): tf.TensorInfo;
}

/** Near 1, log x = 2 atanh((x − 1) / (x + 1)) by its series. */
const LOG = `
  if (x < 0.0) return NAN;
  if (x == 0.0) return -infinity;
  if (x == infinity) return x;
  if (abs(x - 1.0) > 0.3) return log(x);
  float s = (x - 1.0) / (x + 1.0), q = s * s;
  return 2.0 * s * (1.0 + q * (1.0 / 3.0 + q * (0.2 + q * (1.0 / 7.0 + q / 9.0))));`;

/** sin(x + quarters · π/2). Whole quarter turns come off in three parts, of which the first two multiply exactly. */
const sine = (quarters: 0 | 1): string => `
  if (abs(x) == infinity) return NAN;
  if (abs(x) > 1e4) return ${quarters ? 'cos' : 'sin'}(x);
  float turns = floor(x * 0.636619772 + 0.5);
  float r = x - turns * 1.5703125 - turns * 4.83751297e-4 - turns * 7.54978995e-8, q = r * r;
  float quarter = mod(turns + ${quarters}.0, 4.0);
  float y = quarter == 0.0 || quarter == 2.0
    ? r * (1.0 - q / 6.0 * (1.0 - q / 20.0 * (1.0 - q / 42.0 * (1.0 - q / 72.0))))
    : 1.0 - q / 2.0 * (1.0 - q / 12.0 * (1.0 - q / 30.0 * (1.0 - q / 56.0 * (1.0 - q / 90.0))));
  return quarter < 2.0 ? y : -y;`;

const SHADERS = { Log: LOG, Sin: sine(0), Cos: sine(1) };

/** The function of a float32 tensor, unseen by the tape. */
export function runShader(name: keyof typeof SHADERS, x: tf.Tensor): tf.Tensor {
  const program = {
    variableNames: ['X'],
    customUniforms: [{ name: 'infinity', type: 'float' }],
    outputShape: x.shape,
    userCode: `
      float f(float x) { if (isnan(x)) return x; ${SHADERS[name]} }
      void main() { setOutput(f(getXAtOutCoords())); }`,
  };
  const backend = tf.backend() as unknown as WebglBackend;
  return tf.engine().makeTensorFromTensorInfo(backend.runWebGLProgram(program, [x], 'float32', [[Infinity]]));
}
