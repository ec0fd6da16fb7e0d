import { Outbox } from "./outbox.js";

const specimens = {
  correct: Outbox,

  "new-key-per-attempt": class extends Outbox {
    keyOf() {
      return crypto.randomUUID();
    }
  },

  // The browser puts localStorage on disk some seconds after setItem returns.
  "local-storage": class extends Outbox {
    async store(write) {
      localStorage.setItem(write.key, JSON.stringify(write));
    }
    async remove({ key }) {
      localStorage.removeItem(key);
    }
    async list() {
      return Object.values(localStorage).map((text) => JSON.parse(text));
    }
  },

  "screen-before-store": class extends Outbox {
    shown = new Set();
    async accept(write) {
      this.shown.add(write);
      setTimeout(() => this.store(write).then(() => this.shown.delete(write)), 250);
    }
    async status() {
      const shown = [...this.shown].map(({ label }) => label);
      return { pending: [...new Set([...shown, ...(await super.status()).pending])] };
    }
  },

  "no-lock": class extends Outbox {
    exclusively(work) {
      return work();
    }
  },
};

window.deadzone = new specimens[location.search.slice(1)]();
