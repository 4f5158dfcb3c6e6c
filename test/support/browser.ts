import { chromium } from 'playwright-core';
import { onTestFinished } from 'vitest';
import { findProgram, need } from './programs.js';

/** A page in a headless Chromium that is closed when the current test ends. */
export async function openPage(context) {
  const found = process.env.CHROMIUM_PATH ?? findProgram('chromium', 'chromium-browser', 'google-chrome');
  const executablePath = need(context, found, 'Chromium is missing: install it, or set CHROMIUM_PATH');
  const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
  onTestFinished(() => browser.close());
  return browser.newPage();
}
