import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../src/errors.js";
import { type Outbox, OutboxError, type Snapshot } from "../src/index.js";
import type { Act } from "./attention.js";
import { Card } from "./card.js";
import { Icon } from "./icons.js";
import type { ServerState } from "./server.js";
import { shipmentsOf } from "./shipments.js";
import { count, driver } from "./words.js";

export interface Facts {
  snapshot?: Snapshot;
  server?: ServerState;
  /** Undefined until the first read has ended. */
  reachable?: boolean;
  startsOffline?: boolean;
}

/** Draws only what the store holds, so the screen cannot run ahead of it. */
export function App({ outbox, snapshot, server, reachable, startsOffline }: Facts & { outbox: Outbox }) {
  const [refusal, setRefusal] = useState("");
  const rememberFocus = useFocusKeeper();
  if (!snapshot) return null;

  const act: Act = async (action) => {
    setRefusal("");
    try {
      await action(outbox);
      return true;
    } catch (error) {
      const full = error instanceof OutboxError && error.code === "full";
      setRefusal(full ? "This phone’s queue is full. Find a signal, then enter it again." : messageOf(error));
      return false;
    }
  };
  const shipments = server ? shipmentsOf(server, snapshot, driver) : [];
  const collected = shipments.filter((shipment) => shipment.collected).length;

  return (
    <>
      <header>
        <div class="title">
          <div>
            <h1 tabIndex={-1}>Today’s route</h1>
            <p class="quiet">
              {collected} of {count(shipments.length, "stop")} collected
              {snapshot.unsent.length > 0 && ` · ${snapshot.unsent.length} unsent`}
            </p>
          </div>
          <p role="status" aria-label="Connection" class={`link ${reachable ? "up" : "down"}`}>
            {reachable === undefined ? "Connecting" : reachable ? "Online" : "Offline"}
          </p>
        </div>
        <div role="alert">
          {snapshot.nearFull && (
            <p class="banner">
              <Icon name="alert" />
              <span>
                <strong>The queue is {Math.floor((100 * snapshot.usedBytes) / snapshot.maxBytes)}% full.</strong> Find a
                signal soon. Nothing in it will be dropped.
              </span>
            </p>
          )}
          {refusal && (
            <p class="banner refusal">
              <Icon name="alert" />
              <span>
                <strong>That was not recorded.</strong> {refusal}
              </span>
            </p>
          )}
        </div>
      </header>
      <main onFocusIn={rememberFocus}>
        <ul>
          {shipments.map((shipment) => (
            <Card key={shipment.entity} shipment={shipment} act={act} />
          ))}
        </ul>
        {shipments.length === 0 && (
          <p class="empty quiet">{server ? "No stops are left today." : "The route appears once there is a signal."}</p>
        )}
      </main>
      <footer class="quiet">
        {startsOffline && "Ready to work offline."} {snapshot.persisted && "Storage is protected."}
      </footer>
    </>
  );
}

/** When the focused control leaves the screen, focus stays in its card, or else goes to the heading. */
function useFocusKeeper() {
  const last = useRef<{ control: Element; card: HTMLElement | null }>(undefined);
  useLayoutEffect(() => {
    if (!last.current || last.current.control.isConnected) return;
    const { card } = last.current;
    last.current = undefined;
    if (!document.hasFocus() || document.activeElement !== document.body) return;
    const inCard = card?.isConnected && (card.querySelector<HTMLElement>("[data-takes-focus]") ?? card);
    (inCard || document.querySelector("h1"))?.focus({ preventScroll: true });
  });
  return ({ target }: FocusEvent) => {
    if (target instanceof Element) last.current = { control: target, card: target.closest("li") };
  };
}
