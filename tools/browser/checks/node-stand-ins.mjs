// The little of Node that the conformance runners use, so that they run unchanged in a page.

export function readFileSync(url) {
  const request = new XMLHttpRequest();
  request.open('GET', url, false);
  request.send();
  return request.responseText;
}

export const join = (...parts) => parts.join('/');
export const createRequire = () => ({ resolve: (name) => `/${name.split('/')[1]}.js` });
export const pathToFileURL = (path) => new URL(path, location.href);

/** The page's query string is the command line. */
export function parseArgs({ options }) {
  const defaults = Object.entries(options).map(([name, option]) => [name, option.default]);
  return { values: Object.fromEntries([...defaults, ...new URLSearchParams(location.search)]), positionals: [] };
}

export default function assert(condition, message = 'assertion failed') {
  if (!condition) throw new Error(message);
}
assert.fail = (message) => assert(false, message);
assert.equal = (actual, expected, message) =>
  assert(Object.is(actual, expected), message ?? `${actual} !== ${expected}`);
