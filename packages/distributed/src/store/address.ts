import { StoreError } from './errors.js';

const FORM = 'redis://user:password@host:6379/0, or rediss:// for TLS';

/** A server's URL, taken apart. Messages name the server by `label`, and pass other text through `redact`. */
export interface Address {
  readonly host: string;
  readonly port: number;
  readonly isTls: boolean;
  readonly database: number;
  readonly username: string | undefined;
  readonly password: string | undefined;
  readonly label: string;
  redact(text: string): string;
}

function decode(text: string): string | undefined {
  try {
    return decodeURIComponent(text) || undefined;
  } catch {
    throw new StoreError('The user or password in the URL has a bare "%". Pass them through encodeURIComponent.');
  }
}

/** No message quotes the URL: in a wrong one, any part may be the password. */
export function parseAddress(text: string | URL): Address {
  const url = URL.canParse(String(text)) ? new URL(String(text)) : undefined;
  // A "/", "?" or "#" in a password ends the host early, and what is left lands in the path, query or fragment.
  const isWhole = url?.hostname && /^\/?\d*$/.test(url.pathname) && !url.search && !url.hash;
  if (!isWhole || !['redis:', 'rediss:', 'valkey:', 'valkeys:'].includes(url.protocol)) {
    throw new StoreError(`The server's URL must look like ${FORM}. Pass a password through encodeURIComponent.`);
  }
  const [password, port] = [decode(url.password), Number(url.port || 6379)];
  return {
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port,
    isTls: url.protocol === 'rediss:' || url.protocol === 'valkeys:',
    database: Number(url.pathname.slice(1)),
    username: decode(url.username),
    password,
    label: `${url.hostname}:${port}`,
    // A server quotes the arguments of a command that it does not know, AUTH too, and may cut them short.
    redact: (message) => {
      const bare = message.replace(/, with args beginning with.*/s, '');
      return password ? bare.replaceAll(password, '***') : bare;
    },
  };
}
