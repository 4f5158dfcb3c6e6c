// What the page and the server must agree on.

/** 3 hex digits make 4,096 ranges, each with about 30 listed domains and endlessly many others. */
export const PREFIX_LENGTH = 3;

/** A domain in lower case and Punycode with no final dot, or undefined if the text is not one. */
export function normalise(text) {
  if (/[\s/\\?#:@]/.test(text) || !URL.canParse(`http://${text}`)) return undefined;
  const domain = new URL(`http://${text}`).hostname.replace(/\.$/, '');
  return domain.includes('.') ? domain : undefined;
}
