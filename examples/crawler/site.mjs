// A generated web site on loopback, which counts how often each page is fetched.
import { once } from 'node:events';
import { createServer } from 'node:http';

/** Two links make a tree that reaches every page. The others lead all over the site, so workers meet. */
function linksOf(page, pages) {
  return [2 * page + 1, 2 * page + 2, page + 1, 7 * page + 3, 31 * page + 11, page >> 1, 0].map(
    (target) => target % pages,
  );
}

export async function startSite(pages) {
  const fetches = new Uint32Array(pages);
  const server = createServer((request, response) => {
    const page = Number(/^\/page\/(\d+)$/.exec(request.url)?.[1]);
    if (!(page < pages)) return response.writeHead(404).end();
    fetches[page]++;
    const links = linksOf(page, pages).map((target) => `<a href="/page/${target}">Page ${target}</a>`);
    response.writeHead(200, { 'content-type': 'text/html' }).end(links.join('\n'));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { home: `http://127.0.0.1:${server.address().port}/page/0`, fetches, stop: () => server.close() };
}
