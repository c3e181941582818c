# The training examples reach their goals. `npm test` has short runs of them.
node examples/dist/lib/check-goals.js
