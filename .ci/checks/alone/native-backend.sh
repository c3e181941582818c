# The conformance suites on the tensorflow backend.
bash tools/native/with-binding.sh node tools/dist/native/check.js
