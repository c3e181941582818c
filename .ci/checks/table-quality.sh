# Default fits reach their targets on penguins and, where those sets are present, on DEBD.
node tools/dist/bench/tables/check.js
