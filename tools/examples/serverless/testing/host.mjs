// node host.mjs lambda|fetch|edge BUNDLE: serves a bundled handler on loopback, and prints the port.
// `edge` runs it with only the web's globals, where WebAssembly may not be compiled.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import vm from 'node:vm';

const [kind, bundle] = process.argv.slice(2);

async function loadSandboxed() {
  const globals = { Request, Response, URL, TextDecoder, TextEncoder, console };
  const context = vm.createContext(globals, { codeGeneration: { strings: false, wasm: false } });
  const module = new vm.SourceTextModule(readFileSync(bundle, 'utf8'), { context });
  await module.link((name) => Promise.reject(new Error(`The bundle imports ${name}.`)));
  await module.evaluate();
  return module.namespace;
}

const loaded = kind === 'edge' ? await loadSandboxed() : await import(pathToFileURL(bundle));

async function answer({ method, url }, body) {
  if (kind === 'lambda') {
    const event = { rawPath: url, requestContext: { http: { method } }, isBase64Encoded: true };
    return loaded.handler({ ...event, body: body.toString('base64') });
  }
  const request = new Request(`http://127.0.0.1${url}`, { method, body: method === 'GET' ? undefined : body });
  const response = await loaded.default.fetch(request);
  return { statusCode: response.status, headers: Object.fromEntries(response.headers), body: await response.text() };
}

let threads = 0;
process.on('worker', () => threads++);

const server = createServer(async (request, response) => {
  if (request.url === '/threads') return response.end(String(threads));
  const crashed = (error) => ({ statusCode: 500, body: JSON.stringify({ error: error.stack.slice(-500) }) });
  const { statusCode, headers, body } = await answer(request, await buffer(request)).catch(crashed);
  response.writeHead(statusCode, headers).end(body);
});
server.listen(0, '127.0.0.1', () => console.log(server.address().port));
