# The public API against its record. `npm run api` rewrites that.
.ci/node-test tools/dist/api/check.js
