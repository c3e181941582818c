# Damaged files load or are refused by name. The time limit turns a parser's endless loop into a failure.
timeout 300 .ci/node-test tools/files/fuzz.mjs
