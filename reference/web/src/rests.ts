type Timers = Map<number, ReturnType<typeof setTimeout>>;

/** The timers of the writes that are between attempts, by seq. */
export class Rests {
  readonly #timers: Record<"server" | "link", Timers> = { server: new Map(), link: new Map() };
  readonly #due: number[] = [];
  readonly #onDue: () => void;

  constructor(onDue: () => void) {
    this.#onDue = onDue;
  }

  /** `cause` is what the write is waiting on: a server that answered, or a link that carried no answer. */
  start(seq: number, ms: number, cause: "server" | "link"): void {
    const timers = this.#timers[cause];
    const end = () => {
      timers.delete(seq);
      this.#due.push(seq);
      this.#onDue();
    };
    timers.set(seq, setTimeout(end, ms));
  }

  /** Cuts short the rests that were for want of a link. */
  linkIsBack(ms: number): void {
    for (const [seq, timer] of this.#timers.link) {
      clearTimeout(timer);
      this.start(seq, ms, "server");
    }
    this.#timers.link.clear();
  }

  takeDue(): number[] {
    return this.#due.splice(0);
  }

  clear(): void {
    for (const timers of Object.values(this.#timers)) timers.forEach(clearTimeout);
  }
}
