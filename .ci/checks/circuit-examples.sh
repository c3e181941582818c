# Each example fails if it misses its figure.
set -e
node examples/dist/squared-ring.js
node examples/dist/constrained-classifier.js
node examples/dist/fashion-circuit.js
