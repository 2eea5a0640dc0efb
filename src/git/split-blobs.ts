/** Separates the blobs that `readBlobs` gave. It imports nothing, so that a thread which uses it starts quickly. */
export function splitBlobs(bytes: Uint8Array): Map<string, Buffer> {
  const output = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const blobs = new Map<string, Buffer>();
  for (let at = 0; at < output.length; ) {
    const start = output.indexOf('\n', at) + 1 || output.length;
    const [id = '', , size] = output.toString('latin1', at, start - 1).split(' ');
    if (size) blobs.set(id, output.subarray(start, start + Number(size)));
    at = size ? start + Number(size) + 1 : start;
  }
  return blobs;
}
