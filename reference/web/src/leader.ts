// A tab that waits asks this many times in a row before it steals. Counting, instead of reading a
// clock, keeps a tab that was itself asleep from blaming the holder.
const unansweredLimit = 4;

/**
 * Waits for a Web Lock and runs `work` while holding it. The signal given to `work` aborts on `stop`,
 * or when the lock is stolen.
 *
 * The browser frees the lock of a tab that closes or crashes, but not of one that is frozen. So a tab
 * that waits keeps asking the holder whether it is awake, and steals the lock after `leaseMs` of silence.
 * The holder answers messages instead of sending heartbeats, because a background tab's timers are throttled.
 */
export async function withLock(
  name: string,
  leaseMs: number,
  stop: AbortSignal,
  work: (signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const channel = new BroadcastChannel(name);
  const holderSilent = new AbortController();
  const lost = new AbortController();
  let working: Promise<void> | undefined;
  let unanswered = 0;

  channel.onmessage = ({ data }) => {
    if (data === "awake") unanswered = 0;
    else if (working && !lost.signal.aborted) channel.postMessage("awake");
  };
  const asking = setInterval(() => {
    if (unanswered++ < unansweredLimit - 1) channel.postMessage("awake?");
    else holderSilent.abort();
  }, leaseMs / unansweredLimit);
  const hold = () => {
    clearInterval(asking);
    channel.postMessage("awake");
    working = work(AbortSignal.any([stop, lost.signal]));
    return working;
  };

  const waiting = AbortSignal.any([stop, holderSilent.signal]);
  try {
    await navigator.locks.request(name, { signal: waiting }, hold).catch((error) => {
      if (working || stop.aborted || !holderSilent.signal.aborted) throw error;
      return navigator.locks.request(name, { steal: true }, hold);
    });
  } catch (error) {
    // A request that is stolen from rejects at once, while its work is still running.
    lost.abort();
    if (!working && !stop.aborted) throw error;
    await working;
  } finally {
    clearInterval(asking);
    channel.close();
  }
}
