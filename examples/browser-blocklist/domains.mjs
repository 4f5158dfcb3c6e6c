// What the page and the server must agree on.

/** 3 hex digits make 4,096 ranges, each with about 30 listed domains and endlessly many others. */
export const PREFIX_LENGTH = 3;

/** A domain in lower case and Punycode with no final dot, or undefined if the text is not one. */
export function normalise(text) {
  if (/[\s/\\?#:@]/.test(text) || !URL.canParse(`http://${text}`)) return undefined;
  const domain = new URL(`http://${text}`).hostname.replace(/\.$/, '');
  return domain.includes('.') ? domain : undefined;
}

/** A domain and each of its parents, since a listed domain covers its subdomains: `a.b.com`, `b.com`, `com`. */
export function withParents(domain) {
  return domain.split('.').map((_, index, labels) => labels.slice(index).join('.'));
}
