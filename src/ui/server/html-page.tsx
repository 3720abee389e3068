/** Renders the page as a single HTML document, with its style and script inlined. */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { renderToString } from 'preact-render-to-string';
import type { Block } from '../text/document.js';
import { Blocks } from '../text/html.js';
import { printable } from '../text/printable.js';
import type { BootData } from './protocol.js';

const readAsset = (name: string) => readFileSync(new URL(name, import.meta.url), 'utf8');
const rawHtml = (text: string) => ({ dangerouslySetInnerHTML: { __html: text } });

/**
 * Even if an agent's text were injected as markup, this policy would stop it from running or
 * fetching anything.
 */
function contentSecurityPolicy(script: string, isLive: boolean): string {
  return [
    "default-src 'none'",
    `script-src 'sha256-${createHash('sha256').update(script).digest('base64')}'`,
    'worker-src blob:',
    // Observable Plot adds a style element to each chart.
    "style-src 'unsafe-inline'",
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    ...(isLive ? ["connect-src 'self'"] : []),
  ].join('; ');
}

/**
 * `blocks` is the static content, which shows when scripts are off. Without `boot`, the page has no
 * script.
 */
export function renderPage(title: string, blocks: readonly Block[], boot?: BootData): string {
  const script = boot ? readAsset('page.js') : '';
  const page = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta
          http-equiv="Content-Security-Policy"
          content={contentSecurityPolicy(script, boot !== undefined && !boot.snapshot)}
        />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{printable(title)}</title>
        <link rel="icon" href="data:," />
        <style {...rawHtml(readAsset('page.css'))} />
      </head>
      <body>
        <main id="plain" class="card">
          <Blocks blocks={blocks} />
        </main>
        {boot && (
          <>
            <script
              id="boot"
              type="application/json"
              {...rawHtml(JSON.stringify(boot).replaceAll('<', '\\u003c'))}
            />
            <script {...rawHtml(script)} />
          </>
        )}
      </body>
    </html>
  );
  return `<!doctype html>\n${renderToString(page)}\n`;
}
