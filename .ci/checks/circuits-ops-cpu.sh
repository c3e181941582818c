# The circuits suite on the ops engine. `npm test` runs it on the fused one.
node tools/conformance/circuits/run.mjs --engine ops --backend cpu
