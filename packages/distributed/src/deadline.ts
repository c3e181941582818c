const TICKS = 20;
const LONGEST_DELAY = 2 ** 31 - 1;

/**
 * Calls `expire` after a wait, and gives the function that cancels it. The wait is counted in ticks, so that a program
 * that was busy all that time still reads the answer that has come meanwhile.
 */
export function startDeadline(milliseconds: number, expire: () => void): () => void {
  let ticks = 0;
  const tick = (): void => {
    if (++ticks < TICKS) return;
    clearInterval(timer);
    expire();
  };
  const timer = setInterval(tick, Math.min(milliseconds / TICKS, LONGEST_DELAY));
  return () => clearInterval(timer);
}
