# The kernels' tests under AddressSanitizer. Node itself frees nothing at exit, so leaks are not looked for.
set -e
node tools/addon/sanitized.mjs out/addons/sanitized.node
.ci/node-test tools/addon/run-tests.mjs out/addons/sanitized.node "$(node -p process.arch)" \
  env LD_PRELOAD="$(cc -print-file-name=libasan.so)" ASAN_OPTIONS=detect_leaks=0 node
