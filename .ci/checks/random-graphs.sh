# jit against eager calls and vmap against loops, on many more random graphs than `npm test` has time for.
TENSORWEAVE_TEST_RUNS=400 npx jest packages/transforms/src/random-graphs --testTimeout 300000
