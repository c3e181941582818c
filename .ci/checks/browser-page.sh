# The page, in Chromium and Firefox.
.ci/node-test tools/dist/browser/checks/page.js
