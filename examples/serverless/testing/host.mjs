// node host.mjs lambda|fetch BUNDLE: serves a bundled handler on loopback, and prints the port.
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';

const [kind, bundle] = process.argv.slice(2);
const loaded = await import(pathToFileURL(bundle));

async function answer({ method, url }, body) {
  if (kind === 'lambda') {
    const event = { rawPath: url, requestContext: { http: { method } }, isBase64Encoded: true };
    const result = await loaded.handler({ ...event, body: body.toString('base64') });
    if (Buffer.byteLength(JSON.stringify(result)) > 6 * 2 ** 20) throw new Error('Lambda would refuse this reply.');
    return result;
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
