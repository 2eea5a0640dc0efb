/** UTF-16 is what PowerShell and Notepad write. Anything else is read as UTF-8, which keeps the ASCII in binary files. */
export function decode(bytes: Buffer): string {
  const order = byteOrder(bytes);
  if (!order) return bytes.toString().replace(/^\uFEFF/, '');
  const pairs = Buffer.from(bytes.subarray(0, bytes.length - (bytes.length % 2)));
  return (order === 'big' ? pairs.swap16() : pairs).toString('utf16le').replace(/^\uFEFF/, '');
}

/** Both readings of what starts as UTF-16: a binary file can start in the same way, and a shell can append UTF-8. */
export function decodeFully(bytes: Buffer): string {
  return byteOrder(bytes) ? `${decode(bytes)}\n${bytes.toString().replace(/[^ -~]+/g, ' ')}` : decode(bytes);
}

function byteOrder([first, second, third, fourth]: Buffer): 'little' | 'big' | null {
  if ((first === 0xff && second === 0xfe) || (first && !second && third && fourth === 0)) return 'little';
  return (first === 0xfe && second === 0xff) || (!first && second && !third && fourth) ? 'big' : null;
}
