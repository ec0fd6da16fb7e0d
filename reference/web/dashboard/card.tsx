import { useRef, useState } from "preact/hooks";
import { type Outbox, OutboxError } from "../src/index.js";
import { type Act, Attention } from "./attention.js";
import { Icon } from "./icons.js";
import { type Shipment, writeTypes } from "./shipments.js";
import { count, intent, notified, when, who } from "./words.js";

interface Props {
  shipment: Shipment;
  act: Act;
}

export function Card({ shipment, act }: Props) {
  const { entity, name, stuck, removal, unsent, lastSent } = shipment;
  const Title = removal ? "del" : "span";
  return (
    <li class={`card ${stuck ? "stuck" : ""}`} aria-labelledby={`name-${entity}`} tabIndex={-1}>
      <div class="summary">
        <div>
          <h2 id={`name-${entity}`}>
            <Title>{name}</Title>
          </h2>
          <p class="quiet">{shipment.where}</p>
        </div>
        <p class={`tally ${shipment.collected ? "collected" : ""}`}>
          <strong>{count(shipment.crates, "crate")}</strong> {shipment.collected ? "collected" : "expected"}
        </p>
      </div>
      {shipment.note && <p class="note">{shipment.note}</p>}
      {stuck && <Attention write={stuck} waiting={unsent.length - 1} act={act} />}
      {removal ? (
        <Removal shipment={shipment} act={act} />
      ) : (
        !stuck?.conflict && <Controls shipment={shipment} act={act} />
      )}
      <div class="foot">
        <p role="status">
          <span class="for-screen-readers">{name}: </span>
          <State shipment={shipment} />
        </p>
        {lastSent && unsent.length === 0 && <Receipt write={lastSent} />}
      </div>
    </li>
  );
}

function State({ shipment: { stuck, unsent, updated } }: Pick<Props, "shipment">) {
  const [icon, words] = stuck
    ? (["alert", "Needs attention"] as const)
    : unsent.length > 0
      ? (["clock", "Sending…"] as const)
      : (["check", `Saved ${when(updated.at)} by ${who(updated.by)}`] as const);
  return (
    <span class={`state ${icon}`}>
      <Icon name={icon} />
      {words}
    </span>
  );
}

function Controls({ shipment, act }: Props) {
  const { entity, name, stuck } = shipment;
  // A count is made against the version on screen when the driver starts on it, not when she finishes.
  const [draft, setDraft] = useState<{ text: string; version: number }>();
  const { text, version } = draft ?? { text: String(shipment.crates), version: shipment.version };
  const step = (by: number) => setDraft({ version, text: String(Math.min(999, Math.max(0, Number(text) + by))) });
  const corrects = stuck?.type === writeTypes.collect;
  const storing = useRef(false);

  const submit = async (event: Event) => {
    event.preventDefault();
    if (storing.current) return;
    storing.current = true;
    const change = { payload: { crates: Number(text), collected: true }, entityVersion: version };
    const stored = await act((outbox) =>
      corrects ? outbox.edit(stuck.id, change) : outbox.append({ entity, type: writeTypes.collect, ...change }),
    );
    storing.current = false;
    if (stored) setDraft((latest) => (latest === draft ? undefined : latest));
  };
  const remove = (outbox: Outbox) =>
    outbox.append({ entity, type: writeTypes.remove, payload: {}, entityVersion: shipment.version });

  return (
    <form class="controls" onSubmit={submit}>
      <div class="stepper">
        <button type="button" aria-label={`One crate fewer at ${name}`} onClick={() => step(-1)}>
          <Icon name="minus" />
        </button>
        <input
          type="number"
          required
          min={0}
          max={999}
          aria-label={`Crates at ${name}`}
          value={text}
          onInput={(event) => setDraft({ version, text: event.currentTarget.value })}
        />
        <button type="button" aria-label={`One crate more at ${name}`} onClick={() => step(1)}>
          <Icon name="plus" />
        </button>
      </div>
      <button type="submit" class={shipment.collected && !draft ? "" : "primary"} aria-describedby={`name-${entity}`}>
        {corrects ? "Replace" : shipment.collected ? "Update" : "Collected"}
      </button>
      <button type="button" class="plain" aria-label={`Remove ${name}`} onClick={() => act(remove)}>
        <Icon name="bin" />
      </button>
    </form>
  );
}

function Removal({ shipment: { entity, name, version, removal }, act }: Props) {
  const undo = async (outbox: Outbox) => {
    try {
      if (removal) await outbox.undo(removal.id);
    } catch (error) {
      if (!(error instanceof OutboxError && ["too-late", "not-found"].includes(error.code))) throw error;
      // The server may have the delete already, so it takes a second write to reverse it.
      await outbox.append({ entity, type: writeTypes.restore, payload: {}, entityVersion: version });
    }
  };
  return (
    <div class="controls removal">
      <p class="quiet">It stays here until the server confirms.</p>
      <button type="button" data-takes-focus aria-label={`Undo removing ${name}`} onClick={() => act(undo)}>
        Undo
      </button>
    </div>
  );
}

function Receipt({ write }: { write: NonNullable<Shipment["lastSent"]> }) {
  return (
    <details>
      <summary>Receipt</summary>
      <dl>
        <dt>Saved</dt>
        <dd>
          Yes. “{intent(write)}” is on the server{write.savedAt && ` since ${when(write.savedAt)}`}.
        </dd>
        <dt>Notified</dt>
        <dd>{notified[write.notification]}</dd>
        <dt>Reference</dt>
        <dd>
          <code>{write.receipt}</code>
        </dd>
      </dl>
    </details>
  );
}
