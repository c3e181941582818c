# The examples that need a server or mpiexec, and 100,000 writes from four processes through a crash of the server.
set -e
.ci/node-test tools/dist/testing/server-examples.js
.ci/node-test tools/dist/testing/store-load.js
