# The circuits suite on the ops engine. `npm test` runs it on the fused one.
set -euo pipefail
for backend in wasm cpu; do
  node tools/conformance/circuits/run.mjs --engine ops --backend "$backend"
done
