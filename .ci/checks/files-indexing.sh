# The tensordict suite's indexing cases give the same answers on memory-mapped tensordicts.
node tools/files/indexing-on-memmaps.mjs --only indexing/
