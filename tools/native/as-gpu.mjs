// node --import ./as-gpu.mjs: the tensorflow backend says that it is on a GPU, so the paths for GPUs run without one.
import { selectBackend, tf } from '@tensorweave/backend';

await selectBackend('tensorflow');
tf.backend().isUsingGpuDevice = true;
