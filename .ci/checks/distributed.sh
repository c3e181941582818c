# The examples that need a server or mpiexec, and 100,000 writes from four processes through a crash of the server.
set -e
node tools/dist/testing/server-examples.js
node tools/dist/testing/store-load.js
