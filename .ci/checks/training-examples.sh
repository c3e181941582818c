# The training examples reach their goals. `npm test` has short runs of them.
.ci/node-test tools/dist/testing/example-goals.js
