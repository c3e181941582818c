// A jest transformer that hands a package of ES modules to Node's own loader, in place of compiling all its files.
module.exports = {
  getCacheKey: (_, path) => process.getBuiltinModule('crypto').hash('sha1', path),
  process: (_, path) => ({ code: `module.exports = requireNatively(${JSON.stringify(path)});` }),
};
