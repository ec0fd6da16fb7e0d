import { render } from "preact";
import { messageOf } from "../src/errors.js";
import { Outbox } from "../src/index.js";
import { App, type Facts } from "./app.js";
import { cache, cached, newToken, read } from "./server.js";
import { driver } from "./words.js";
import "./dashboard.css";

const readEveryMs = 1000;

async function start(): Promise<void> {
  const outbox = await Outbox.open({
    url: location.origin,
    refresh: newToken,
    online: false,
    retryMaxMs: 10_000,
    // The demo lowers the ceiling, which nobody would reach by tapping.
    maxBytes: Number(new URLSearchParams(location.search).get("ceiling")) || undefined,
  });
  // Writes need an owner at once. The token can wait for a signal.
  outbox.signIn(driver, "none-yet");

  const facts: Facts = { server: cached() };
  const show = (news: Facts) => render(<App outbox={outbox} {...Object.assign(facts, news)} />, document.body);
  outbox.subscribe((snapshot) => show({ snapshot }));
  navigator.serviceWorker
    .register("sw.js")
    .then(() => navigator.serviceWorker.ready)
    .then(() => show({ startsOffline: true }), console.error);

  // In a dead zone the browser still says that it is online, so the reads double as the online signal.
  let signedIn = false;
  const readServer = async () => {
    try {
      const server = await read(facts.server, facts.snapshot?.sent ?? []);
      if (!signedIn) outbox.signIn(driver, await newToken(driver));
      signedIn = true;
      show({ server, reachable: true });
    } catch {
      show({ reachable: false });
    }
    outbox.setOnline(facts.reachable === true);
    setTimeout(readServer, readEveryMs);
    if (facts.server) cache(facts.server);
  };
  await readServer();
}

start().catch((error) => {
  const banner = (
    <p role="alert" class="banner refusal">
      This phone cannot record anything: {messageOf(error)}
    </p>
  );
  render(banner, document.body);
});
