# The files suite on the cpu backend. `npm test` runs it on wasm.
node tools/conformance/files/run.mjs --backend cpu
