import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { Redis } from '@upstash/redis';
import { onTestFinished } from 'vitest';

function inBase64(reply) {
  if (Array.isArray(reply)) return reply.map(inBase64);
  return typeof reply === 'string' && reply !== 'OK' ? Buffer.from(reply).toString('base64') : reply;
}

/** A send function through Upstash's own client, and a REST server in front of `direct`, for the length of one test. */
export async function sendThroughUpstash(direct) {
  const server = createServer(async (request, response) => {
    const encode = request.headers['upstash-encoding'] === 'base64' ? inBase64 : (reply) => reply;
    const run = (command) =>
      direct(command.map(String)).then(
        (reply) => ({ result: encode(reply) }),
        ({ message }) => ({ error: message }),
      );
    const body = await json(request);
    const answer = await (request.url === '/pipeline' ? Promise.all(body.map(run)) : run(body));
    response.writeHead(answer.error ? 400 : 200).end(JSON.stringify(answer));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const client = new Redis({
    url: `http://127.0.0.1:${server.address().port}`,
    token: 'test',
    enableTelemetry: false,
  });
  return (command) => client.exec(command);
}
