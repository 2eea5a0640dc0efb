export async function setup() {
  await import('./build.js');
}
