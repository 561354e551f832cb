/** Waits that a signal cuts short. They then resolve too, so the caller checks its signal. */

const LONGEST_TIMER_MS = 2 ** 31 - 1; // A longer one would fire at once.

/**
 * @param {number} ms
 * @param {AbortSignal} [signal]
 */
export async function sleep(ms, signal) {
  const alarm = new EventTarget();
  const timer = setTimeout(() => alarm.dispatchEvent(new Event("ring")), Math.min(ms, LONGEST_TIMER_MS));
  await nextEvent(alarm, "ring", signal);
  clearTimeout(timer);
}

/**
 * @param {EventTarget} target
 * @param {string} type
 * @param {AbortSignal} [signal]
 * @returns {Promise<void>}
 */
export function nextEvent(target, type, signal) {
  return new Promise((resolve) => {
    const done = () => {
      target.removeEventListener(type, done);
      signal?.removeEventListener("abort", done);
      resolve();
    };
    target.addEventListener(type, done);
    signal?.addEventListener("abort", done);
    if (signal?.aborted) done();
  });
}

/**
 * The milliseconds before another attempt. The jitter keeps a restarted gateway's clients apart.
 * @param {number} failures
 */
export function backoff(failures, longest = 5000) {
  return Math.min(200 * 2 ** failures, longest) * (0.5 + Math.random() / 2);
}

/**
 * Calls back at each sign that the device slept or changed its network.
 * @param {() => void} callback
 * @param {AbortSignal} signal
 */
export function onWake(callback, signal) {
  for (const type of ["online", "offline", "pageshow"]) addEventListener(type, callback, { signal });
  document.addEventListener("visibilitychange", () => document.hidden || callback(), { signal });
}

/**
 * @param {number} ms
 * @param {AbortSignal} signal
 */
export async function sleepUnlessWoken(ms, signal) {
  const ended = new AbortController();
  onWake(() => ended.abort(), ended.signal);
  await Promise.race([sleep(ms, signal), nextEvent(ended.signal, "abort")]);
  ended.abort();
}
