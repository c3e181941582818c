// An AWS Lambda handler. Its model is the file `table.model` beside it, or the one that MODEL_PATH names.
import { createService } from './service.js';

/** What is read of an event from a function URL or API Gateway, in payload format 2.0 or 1.0. */
export interface HttpEvent {
  rawPath?: string;
  requestContext?: { http?: { method: string } };
  path?: string;
  httpMethod?: string;
  body?: string | null;
  isBase64Encoded?: boolean;
}

export interface HttpResult {
  statusCode: number;
  headers: Record<string, string>;
  body: string;
}

// `import 'node:fs'` would also load its streams and promises, which a cold start has no time for.
const { readFileSync } = process.getBuiltinModule('node:fs');
const serve = createService(readFileSync(process.env.MODEL_PATH ?? new URL('table.model', import.meta.url)));

export async function handler(event: HttpEvent): Promise<HttpResult> {
  const method = event.requestContext?.http?.method ?? event.httpMethod ?? '';
  const text = event.isBase64Encoded ? Buffer.from(event.body ?? '', 'base64').toString() : (event.body ?? '');
  const { status, headers, body } = await serve(method, event.rawPath ?? event.path ?? '', text);
  return { statusCode: status, headers, body };
}
