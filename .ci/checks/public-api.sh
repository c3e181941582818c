# The public API against its record. `npm run api` rewrites that.
node tools/dist/api/record.js --check
