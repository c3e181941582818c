#!/usr/bin/env node
// npm links only a package's own commands, so this one stands for that of @tensorweave/cli.
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

const entry = pathToFileURL(createRequire(import.meta.url).resolve('@tensorweave/cli'));
await import(new URL('../bin/tensorweave.js', entry).href);
