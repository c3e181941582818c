# The addon's C is formatted, compiles for every platform without a warning, and passes the kernels' tests on ARM.
set -e
source .ci/install/addon-tools.sh
"$addon_tools/conda/bin/clang-format" --dry-run --Werror packages/native/c/*.[ch] tools/bench/circuits/*.c
PATH=$PATH:$addon_tools/conda/bin
node tools/addon/release.mjs --quick darwin-arm64 win32-x64 # these are not run
node tools/addon/release.mjs linux-x64 linux-arm64
.ci/node-test tools/addon/run-tests.mjs out/addons/linux-x64/tensorweave.node x64 node
.ci/node-test tools/addon/run-tests.mjs out/addons/linux-arm64/tensorweave.node arm64 \
  qemu-aarch64 -cpu neoverse-n1 -L "$addon_tools/arm64" "$addon_tools/arm64/usr/bin/node"
