import { type Browser, chromium } from 'playwright-core';
import { executableOf } from './executable.js';

/** Starts the browser that `CHROMIUM` names, or else the one on the PATH. WebGL and WebGPU run in software, on SwiftShader. */
export function launchChromium(): Promise<Browser> {
  const executablePath = executableOf('chromium');
  const args = ['--disable-quic', '--use-angle=swiftshader', '--enable-unsafe-swiftshader', '--enable-unsafe-webgpu'];
  return chromium.launch({ executablePath, args });
}
