/** Like string-width, it is slow to load. Ink needs it only to clip, which the dashboard does for itself. */
export default function sliceAnsi(...args) {
  return require('slice-ansi').default(...args);
}
