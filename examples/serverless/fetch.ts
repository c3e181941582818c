import { createService, type Model, MOST_REQUEST_BYTES } from './service.js';

/** The body, or undefined as soon as it is too long, so that it never fills the memory. */
async function textOf({ body }: Request): Promise<string | undefined> {
  const [reader, decoder] = [body?.getReader(), new TextDecoder()];
  let [text, bytes] = ['', 0];
  for (let next; (next = await reader?.read())?.value;) {
    if ((bytes += next.value.length) > MOST_REQUEST_BYTES) return undefined;
    text += decoder.decode(next.value, { stream: true });
  }
  return text + decoder.decode();
}

/** A handler for any host that speaks `Request` and `Response`. */
export function fetchHandler(model: Model): (request: Request) => Promise<Response> {
  const serve = createService(model);
  return async (request) => {
    const { body, ...init } = serve(request.method, new URL(request.url).pathname, await textOf(request));
    return new Response(body, init);
  };
}
