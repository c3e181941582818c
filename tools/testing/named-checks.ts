/** Runs slow checks one after the other, for a script of `.ci/checks`. */
export class NamedChecks {
  private passed = 0;
  private failed = 0;

  /** The check fails if `work` throws. */
  async run(name: string, work: () => unknown): Promise<void> {
    const start = Date.now();
    try {
      await work();
      this.passed++;
      console.log(`PASS ${name} (${Math.round((Date.now() - start) / 1000)} s)`);
    } catch (error) {
      this.failed++;
      console.log(`FAIL ${name}\n${(error as Error).message}`);
    }
  }

  /** Prints the counts that `.ci/run` reads, and sets the exit status. */
  finish(): void {
    console.log(`${this.passed} passed, ${this.failed} failed`);
    process.exitCode = this.failed > 0 || this.passed === 0 ? 1 : 0;
  }
}
