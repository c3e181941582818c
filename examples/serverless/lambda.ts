import { createService, type Model, MOST_REQUEST_BYTES } from './service.js';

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

/** An AWS Lambda handler. */
export function lambdaHandler(model: Model): (event: HttpEvent) => Promise<HttpResult> {
  const serve = createService(model);
  return async (event) => {
    const method = event.requestContext?.http?.method ?? event.httpMethod ?? '';
    const bytes = Buffer.from(event.body ?? '', event.isBase64Encoded ? 'base64' : 'utf8');
    const text = bytes.length > MOST_REQUEST_BYTES ? undefined : bytes.toString();
    const { status, headers, body } = serve(method, event.rawPath ?? event.path ?? '', text);
    return { statusCode: status, headers, body };
  };
}
