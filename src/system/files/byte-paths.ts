/** Paths as strings with one byte to a character, because a file's name need not be UTF-8. */

const NOT_ASCII = /[^ -~]/;

export function asBytes(text: string): string {
  return NOT_ASCII.test(text) ? Buffer.from(text).toString('latin1') : text;
}

export function asText(bytes: string): string {
  return NOT_ASCII.test(bytes) ? Buffer.from(bytes, 'latin1').toString() : bytes;
}

export function toDiskPath(root: string, path: string): string | Buffer {
  if (path === '') return root;
  return NOT_ASCII.test(path)
    ? Buffer.from(`${asBytes(root)}/${path}`, 'latin1')
    : `${root}/${path}`;
}
