# Too slow for `npm test`: 100,000 writes from four processes, through a crash of the server.
node tools/dist/testing/store-load.js
