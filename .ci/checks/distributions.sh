# What `npm test` has no time for: the cpu backend, every class in every sweep, and more random parameters.
set -e
TENSORWEAVE_TEST_BACKENDS=cpu,wasm npx jest packages/distributions
node tools/conformance/distributions/run.mjs --backend cpu
