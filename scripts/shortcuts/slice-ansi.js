/** slice-ansi is slow to load, and Ink needs it only to clip text, which the dashboard does itself. */
export default function sliceAnsi(...args) {
  return require('slice-ansi').default(...args);
}
