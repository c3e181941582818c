# Ctrl-C ends every kind of command, and leaves nothing behind.
.ci/node-test tools/files/interrupt.mjs
