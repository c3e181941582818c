import { createService } from './service.js';

/** A handler for the model in `bytes`, for any host that speaks `Request` and `Response`. */
export function fetchHandler(bytes: Uint8Array): (request: Request) => Promise<Response> {
  const serve = createService(bytes);
  return async (request) => {
    const { body, ...init } = await serve(request.method, new URL(request.url).pathname, await request.text());
    return new Response(body, init);
  };
}
