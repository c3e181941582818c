# The command and the demo in real processes.
node tools/dist/testing/table-command.js
