import type { Conflict, Outbox, UnsentWrite } from "../src/index.js";
import { count, fieldValue, intent, when, who } from "./words.js";

/** Does something to the outbox. It resolves with whether that worked, and tells the driver if not. */
export type Act = (action: (outbox: Outbox) => Promise<unknown>) => Promise<boolean>;

interface Props {
  write: UnsentWrite;
  waiting: number;
  act: Act;
}

/** Sits inside the shipment's card, so the rest of the route stays usable. */
export function Attention({ write, waiting, act }: Props) {
  return (
    <div class="attention">
      {write.conflict ? (
        <BothValues write={write} conflict={write.conflict} act={act} />
      ) : (
        <>
          <p>
            <strong>“{intent(write)}” was not saved.</strong> <span class="reason">{write.lastError}</span>
          </p>
          <div class="pair">
            <button type="button" onClick={() => act((outbox) => outbox.retry(write.id))}>
              Try again
            </button>
            <button type="button" onClick={() => act((outbox) => outbox.discard(write.id))}>
              Discard
            </button>
          </div>
        </>
      )}
      {waiting > 0 && <p>Waiting behind this: {count(waiting, "later change")}.</p>}
    </div>
  );
}

function BothValues({ write, conflict, act }: { write: UnsentWrite; conflict: Conflict; act: Act }) {
  return (
    <>
      <p>
        <strong>Two versions disagree.</strong> The server’s stands unless you choose yours.
      </p>
      <div class="pair">
        <Side conflict={conflict} side="server" choose={() => act((outbox) => outbox.discard(write.id))} />
        <Side
          conflict={conflict}
          side="yours"
          madeAt={write.createdAt}
          choose={() => act((outbox) => outbox.promote(write.id))}
        />
      </div>
    </>
  );
}

const sides = {
  server: { title: "On the server", choice: "Keep this" },
  yours: { title: "Yours", choice: "Use mine" },
};

interface SideProps {
  conflict: Conflict;
  side: keyof typeof sides;
  /** When the driver acted. The server only knows when her write arrived. */
  madeAt?: number;
  choose: () => void;
}

function Side({ conflict, side, madeAt, choose }: SideProps) {
  return (
    <section class={`side ${side}`} aria-label={sides[side].title}>
      <h3>{sides[side].title}</h3>
      {conflict.fields.map(({ field, [side]: { value, by, at } }) => (
        <p key={field}>
          <strong>{fieldValue(field, value)}</strong> by {who(by)}, {when(madeAt ?? at)}
        </p>
      ))}
      <button type="button" class={side === "yours" ? "primary" : ""} onClick={choose}>
        {sides[side].choice}
      </button>
    </section>
  );
}
