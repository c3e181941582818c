# The command and the demo in real processes.
.ci/node-test tools/dist/testing/table-command.js
