// For this project's packages and the addon's build. No promise is made about these.
export { type CompiledFiles, LOAD_OPTIONS_TYPE, sealRecording } from './ahead/folder.js';
export { Recording } from './ahead/recording.js';
export { isNative } from './emit/body.js';
export { callAddon } from './emit/kernel.js';
export { bitsOf, record } from './emit/record.js';
export { printC } from './targets/native/print-c.js';
export { useTarget } from './targets/registry.js';
export { wasmTarget } from './targets/wasm/wasm-target.js';
export { threefry } from './math/random.js';
export { buffersOf, bytesPer, SPARE_BYTES } from './plan/plan.js';
export type {
  Access,
  BackendStep,
  KernelStep,
  LoopStep,
  Operand,
  Place,
  Plan,
  PlanBuffer,
  PlanStep,
} from './plan/plan.js';
export { mergeAxes, type PreparedStep, prepareStep, quickestTarget } from './plan/prepare.js';
export { type LoopProgram, recordProgram } from './plan/program.js';
export { IDENTITY, type Reducer } from './targets/wasm/emit-loop.js';
