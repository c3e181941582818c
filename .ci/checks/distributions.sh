# The distributions suite on the cpu backend. `npm test` runs it on wasm.
node tools/conformance/distributions/run.mjs --backend cpu
