# Installs from a git URL and from tarballs, in empty folders.
.ci/node-test tools/dist/packaging/check.js
