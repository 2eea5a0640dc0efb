/** UTF-16 is what PowerShell and Notepad write. Anything else is read as UTF-8, which keeps the ASCII in binary files. */
export function decode(bytes: Buffer): string {
  const [first, second, third, fourth] = bytes;
  const isLittle = (first === 0xff && second === 0xfe) || (first && !second && third && fourth === 0);
  const isBig = (first === 0xfe && second === 0xff) || (!first && second && !third && fourth);
  if (!isLittle && !isBig) return bytes.toString().replace(/^\uFEFF/, '');
  const pairs = Buffer.from(bytes.subarray(0, bytes.length - (bytes.length % 2)));
  const text = (isBig ? pairs.swap16() : pairs).toString('utf16le');
  // A binary file can start in the same way, and a shell can append UTF-8 to a file in UTF-16.
  return `${text.replace(/^\uFEFF/, '')}\n${bytes.toString().replace(/[^ -~]+/g, ' ')}`;
}
