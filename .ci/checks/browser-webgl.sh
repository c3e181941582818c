# The distributions and circuits suites on webgl, in Chromium.
node tools/dist/browser/checks/webgl.js
