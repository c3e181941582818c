# A default fit reaches its target on penguins.
.ci/node-test tools/dist/bench/tables/check-penguins.js
