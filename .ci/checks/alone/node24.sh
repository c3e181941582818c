# All of `npm test` on Node 24, after one suite on the native backend, which needs a repair there.
set -e
source .ci/install/node24.sh
# Only `node` goes on the PATH, and not the other programs of its environment.
bin=$(mktemp -d)
trap 'rm -r "$bin"' EXIT
ln -s "$node24/bin/node" "$bin"
bash tools/native/with-binding.sh "$bin/node" tools/conformance/tensordict/run.mjs --backend tensorflow
PATH=$bin:$PATH
[[ $(node --version) == v24.* ]]
# Here each of the docs' examples gets its own process, so that none can lean on another.
TENSORWEAVE_EXAMPLES=apart node tools/dist/testing/run-all.js "$@"
