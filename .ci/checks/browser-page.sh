# The page, in Chromium.
node tools/dist/browser/checks/page.js
