# The training examples reach their goals. `npm test` has short runs of them.
node tools/dist/examples/lib/check-goals.js
