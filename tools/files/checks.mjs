// What the fault checks share.
import { TensorDict } from '@tensorweave/tensordict';

/** Rows `start` up to `stop`, in a form that every format but npy holds. */
export function steps(start, stop) {
  const column = (scale) => Float32Array.from({ length: stop - start }, (_, i) => (start + i + 0.5) * scale);
  return new TensorDict({ obs: column(1), next: { reward: column(-3) } }, { batchSize: [stop - start] });
}

/** Runs the named checks, prints the failures and the counts, and sets the exit status. */
export async function runChecks(checks) {
  let failed = 0;
  for (const [name, check] of checks) {
    try {
      await check();
    } catch (error) {
      failed++;
      console.log(`FAIL ${name}: ${String(error.message).slice(0, 2000)}`);
    }
  }
  console.log(`${checks.length - failed} passed, ${failed} failed`);
  process.exitCode = failed > 0 ? 1 : 0;
}
