# A circuit fits and scores on the webgpu engine in Chromium.
.ci/node-test tools/dist/browser/checks/webgpu.js
