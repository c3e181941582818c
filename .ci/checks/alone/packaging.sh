# Installs from a git URL and from tarballs, in empty folders.
node tools/dist/packaging/check.js
