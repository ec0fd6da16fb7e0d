// The demo's page: switches, the dashboard in a phone-sized frame, and the timeline. internal/demo serves it.

import { type ComponentChildren, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../src/errors.js";
import "./panel.css";

interface Entry {
  id: number;
  at: string;
  actor: string;
  what: string;
  outcome?: string;
  good: boolean;
  fault?: string;
}

interface View {
  dashboard: string;
  offline: boolean;
  armed: string[];
  timeline: Entry[];
}

// Five of the dashboard's writes.
const smallCeiling = 150;

const groups: Record<string, [name: string, title: string, hint: string][]> = {
  "The next write": [
    ["lose-ack", "Lose the next ack", "Saved, but the reply never arrives"],
    ["reject", "Answer 422", "Refused for good"],
    ["expire-token", "Expire the token", "A 401 pauses the queue"],
  ],
  "Edit from the office": [
    ["recount", "Recount the bakery", "Conflicts with a count made offline"],
    ["add-note", "Add a note", "Another field, so it merges"],
  ],
  "The next notification": [
    ["refuse-notification", "Refuse it", "Saved, and not notified"],
    ["silence-notification", "Never answer it", "Saved, and nobody knows"],
  ],
};

function Demo() {
  const [view, setView] = useState<View>();
  const [trouble, setTrouble] = useState("");
  const [small, setSmall] = useState(false);
  const [reloads, setReloads] = useState(0);

  useEffect(() => {
    const views = new EventSource("view");
    views.onopen = () => setTrouble("");
    views.onmessage = ({ data }) => setView(JSON.parse(data));
    views.onerror = () => setTrouble("The demo has stopped. Start it again with make demo.");
    return () => views.close();
  }, []);
  if (!view) return <p role="alert">{trouble}</p>;

  const flip = (name: string) =>
    fetch(`switches/${name}`, { method: "POST" })
      .then((reply) => reply.text(), messageOf)
      .then(setTrouble);
  const address = view.dashboard + (small ? `?ceiling=${smallCeiling}` : "");

  return (
    <main>
      <section class="switches" aria-label="Switches">
        <h1>deadzone</h1>
        <p class="quiet">Break the network, then collect a shipment.</p>
        <p role="alert">{trouble}</p>
        <Group title="The phone">
          <Switch title="Offline" on={view.offline} press={() => flip(view.offline ? "online" : "offline")} />
          <Switch title="Room for five writes" on={small} press={() => setSmall(!small)} />
          <Switch title="Reload the page" press={() => setReloads(reloads + 1)} />
        </Group>
        {Object.entries(groups).map(([group, switches]) => (
          <Group key={group} title={group}>
            {switches.map(([name, title, hint]) => (
              <Switch key={name} title={title} hint={hint} armed={view.armed.includes(name)} press={() => flip(name)} />
            ))}
          </Group>
        ))}
      </section>
      <iframe key={reloads} title="The driver’s phone" src={address} />
      <Timeline entries={view.timeline} />
    </main>
  );
}

function Group({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <>
      <h2>{title}</h2>
      <div class="group">{children}</div>
    </>
  );
}

interface SwitchProps {
  title: string;
  hint?: string;
  /** Set for a switch that stays where it is put. */
  on?: boolean;
  armed?: boolean;
  press: () => void;
}

function Switch({ title, hint, on, armed, press }: SwitchProps) {
  return (
    <button type="button" aria-pressed={on} onClick={press}>
      <span>
        {title} <small class="quiet">{hint}</small>
      </span>
      {armed && <span class="tag">armed</span>}
    </button>
  );
}

function Timeline({ entries }: { entries: Entry[] }) {
  return (
    <section class="timeline" aria-labelledby="timeline">
      <h2 id="timeline">Timeline, newest first</h2>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <div role="log" aria-labelledby="timeline" tabIndex={0}>
        <ol>
          {entries.toReversed().map((entry) => (
            <li key={entry.id}>
              <time class="quiet" dateTime={entry.at}>
                {new Date(entry.at).toLocaleTimeString([], { hour12: false })}
              </time>
              <span class="quiet">{entry.actor}</span>
              <div>
                {entry.what} {entry.fault && <span class="tag">{entry.fault}</span>}
                <p class={entry.good ? "good" : "bad"}>{entry.outcome}</p>
              </div>
            </li>
          ))}
        </ol>
      </div>
    </section>
  );
}

render(<Demo />, document.body);
