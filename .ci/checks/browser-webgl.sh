# The distributions and circuits suites on webgl, in Chromium.
.ci/node-test tools/dist/browser/checks/webgl.js
