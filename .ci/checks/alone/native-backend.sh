# The conformance suites on the tensorflow backend.
bash tools/native/with-binding.sh .ci/node-test tools/dist/native/check.js
