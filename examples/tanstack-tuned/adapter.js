// TanStack Query as an outbox. Each numbered comment is a change from ../tanstack.
import { MutationObserver, onlineManager, QueryClient } from "@tanstack/query-core";
import { persistQueryClient, persistQueryClientSave } from "@tanstack/query-persist-client-core";
import { del, get, set } from "idb-keyval";
import { mutationDefaults } from "./mutation.js";

const queryClient = new QueryClient();
const mutations = (status) => queryClient.getMutationCache().findAll({ status });
const labels = (status) => mutations(status).map(({ state }) => state.variables.write);
const persistence = {
  queryClient,
  // 1. No throttle, so that a save can be waited for, and no age at which the queue is thrown away.
  persister: {
    persistClient: (client) => set("outbox", JSON.stringify(client)),
    restoreClient: async () => JSON.parse((await get("outbox")) ?? "null"),
    removeClient: () => del("outbox"),
  },
  maxAge: Number.POSITIVE_INFINITY,
  // 2. Persist every mutation that has not succeeded, and not only the paused ones.
  dehydrateOptions: { shouldDehydrateMutation: ({ state }) => state.status === "pending" || state.status === "error" },
};

window.deadzone = {
  async start(request) {
    queryClient.setMutationDefaults(["write"], mutationDefaults(request));
    onlineManager.setOnline(navigator.onLine);
    queryClient.mount();
    await persistQueryClient(persistence)[1];
    // 3. Resume them all: resumePausedMutations passes over one that was in flight.
    for (const mutation of mutations("pending")) mutation.continue().catch(console.error);
    return { name: "@tanstack/query-core, tuned" };
  },
  async write({ write, entity, type, payload }) {
    const variables = { write, key: crypto.randomUUID(), body: JSON.stringify({ entity, type, payload }) };
    // 4. A scope sends one entity's writes in order.
    const observer = new MutationObserver(queryClient, { mutationKey: ["write"], scope: { id: entity } });
    observer.mutate(variables).catch(console.error);
    // 5. Accept the write only once it is stored.
    await persistQueryClientSave(persistence);
  },
  status: async () => ({ pending: labels("pending"), attention: labels("error") }),
};
