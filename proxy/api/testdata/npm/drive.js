// Drives the API at argv[2] with the npm client, in front of the echo server at argv[3].
const assert = require("node:assert/strict");
const net = require("node:net");
const { text } = require("node:stream/consumers");
const { Toxiproxy } = require("toxiproxy-node-client");

function echoThrough(proxy, message) {
  const [host, port] = proxy.listen.split(":");
  return text(net.connect({ host, port }).end(message));
}

async function main(url, upstream) {
  const api = new Toxiproxy(url);
  assert.match(await api.getVersion(), /2\.13\.0/);

  const proxy = await api.createProxy({ name: "echo", listen: "127.0.0.1:0", upstream });
  const toxic = await proxy.addToxic({
    name: "cut",
    type: "limit_data",
    stream: "downstream",
    toxicity: 1,
    attributes: { bytes: 2 },
  });
  assert.equal(await echoThrough(proxy, "hello"), "he");
  await toxic.update({ ...toxic.toJson(), attributes: { bytes: 4 } });
  assert.equal((await proxy.getToxic("cut")).attributes.bytes, 4);
  assert.equal(await echoThrough(proxy, "hello"), "hell");
  await toxic.remove();

  await proxy.update({ ...proxy.toJson(), enabled: false });
  await assert.rejects(echoThrough(proxy, "hello"), { code: "ECONNREFUSED" });
  await api.reset();
  assert.equal(await echoThrough(proxy, "hello"), "hello");

  await api.populate([{ name: "second", listen: "127.0.0.1:0", upstream }]);
  await proxy.remove();
  assert.deepEqual(Object.keys(await api.getAll()), ["second"]);
  await assert.rejects(api.get("echo"));
  console.log("done");
}

main(...process.argv.slice(2));
