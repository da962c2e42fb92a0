// The export peer: pages from a cursor, as JSON, to JetStream. It is tuned to skip
// type parsing and row objects, and to read the next page while one is being stored.
const { Client } = require("pg");
const Cursor = require("pg-cursor");
const { connect } = require("nats");

async function main(postgresURL, natsURL, query) {
  const db = new Client({ connectionString: postgresURL });
  await db.connect();
  const { host, username, password } = new URL(natsURL);
  const broker = await connect({ servers: host, ...(password ? { user: username, pass: password } : { token: username }) });
  const stream = broker.jetstream();

  const cursor = db.query(new Cursor(query, [], { rowMode: "array", types: { getTypeParser: () => (text) => text } }));
  let rows = 0;
  let stored;
  for (let page; (page = await cursor.read(4000)).length > 0; rows += page.length) {
    const body = Buffer.from(JSON.stringify(page));
    await stored;
    stored = stream.publish("peer.page", body);
  }
  await stored;
  console.log(rows);
  await Promise.all([db.end(), broker.close()]);
}

main(...process.argv.slice(2));
