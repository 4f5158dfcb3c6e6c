export type { PostgresClient } from './client.js';
export { postgresFeed } from './feed.js';
export { feedSql, installFeed, removeFeed } from './install.js';
export type { PostgresFeedOptions } from './target.js';
