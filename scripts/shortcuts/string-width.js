import { isOneColumnEach } from '../../src/terminal/glyphs.ts';

/** string-width builds a pattern of every emoji as it loads, which takes longer than drawing the first frame. */
export default function stringWidth(text, options) {
  return isOneColumnEach(text) ? text.length : require('string-width').default(text, options);
}
