// Offline mutations as TanStack's guide sets them up: mutation defaults, a persister, and a resume at launch.
import { createAsyncStoragePersister } from "@tanstack/query-async-storage-persister";
import { MutationObserver, onlineManager, QueryClient } from "@tanstack/query-core";
import { persistQueryClient } from "@tanstack/query-persist-client-core";
import { del, get, set } from "idb-keyval";

const queryClient = new QueryClient();
const persister = createAsyncStoragePersister({ storage: { getItem: get, setItem: set, removeItem: del } });
const labels = (status) =>
  queryClient
    .getMutationCache()
    .findAll({ status })
    .map(({ state }) => state.variables.write);

window.deadzone = {
  async start({ url, token }) {
    queryClient.setMutationDefaults(["write"], {
      retry: 3,
      async mutationFn({ key, body }) {
        const headers = {
          Authorization: `Bearer ${token}`,
          "Content-Type": "application/json",
          "Idempotency-Key": key,
        };
        const response = await fetch(`${url}/v1/mutations`, { method: "POST", headers, body });
        if (!response.ok) throw new Error(`the server answered ${response.status}`);
        return response.json();
      },
    });
    onlineManager.setOnline(navigator.onLine);
    queryClient.mount();
    await persistQueryClient({ queryClient, persister })[1];
    queryClient.resumePausedMutations();
    return { name: "@tanstack/query-core" };
  },
  async write({ write, entity, type, payload }) {
    const variables = { write, key: crypto.randomUUID(), body: JSON.stringify({ entity, type, payload }) };
    new MutationObserver(queryClient, { mutationKey: ["write"] }).mutate(variables).catch(console.error);
  },
  status: async () => ({ pending: labels("pending"), attention: labels("error") }),
};
