// usage: node perfetto-sql.mjs FOLDER TRACE SQL
// Loads TRACE in Perfetto's trace processor, and prints the one text column that SQL selects.
// FOLDER holds engine_bundle.js and trace_processor.wasm, which expect to run in a web worker.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import vm from "node:vm";

const [folder, trace, sql] = process.argv.slice(2);

// From trace_processor.proto.
const METHOD = { append: 1, finalize: 2, query: 3 };
const FIELD = {
  message: 1,
  appendData: 101,
  queryArgs: 103,
  sql: 1,
  appendResult: 201,
  queryResult: 203,
  error: 2,
  batch: 3,
  strings: 5,
};

function varint(number) {
  const bytes = [];
  for (; number > 127; number >>>= 7) bytes.push((number & 127) | 128);
  return Buffer.from([...bytes, number]);
}

const nested = (field, bytes) =>
  Buffer.concat([varint(8 * field + 2), varint(bytes.length), bytes]);

/** The values of a length-delimited field in a protobuf message. */
function* values(message, wanted) {
  let at = 0;
  const number = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (message[at] & 127) * scale;
      if (message[at++] < 128) return value;
    }
  };
  while (at < message.length) {
    const [tag, size] = [number(), number()];
    if (tag % 8 !== 2) continue;
    if (tag >> 3 === wanted) yield message.subarray(at, at + size);
    at += size;
  }
}

const select = (message, ...path) =>
  path.reduce((found, field) => found.flatMap((each) => [...values(each, field)]), [message]);

const worker = {
  console: { log() {}, warn() {}, error: console.error },
  location: { href: "file:///" },
  importScripts() {},
  XMLHttpRequest: class {
    open(method, name) {
      this.response = readFileSync(join(folder, name));
    }
    send() {}
  },
  ...{ Uint8Array, TextDecoder, performance, setTimeout, clearTimeout, crypto },
};
worker.self = worker;
vm.runInNewContext(readFileSync(join(folder, "engine_bundle.js"), "utf8"), worker);
await new Promise(setImmediate);

const replies = [];
const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
worker.onmessage({ data: port });
[
  [METHOD.append, nested(FIELD.appendData, readFileSync(trace))],
  [METHOD.finalize, Buffer.alloc(0)],
  [METHOD.query, nested(FIELD.queryArgs, nested(FIELD.sql, Buffer.from(sql)))],
].forEach(([method, argument], sequence) => {
  port.onmessage({
    data: nested(FIELD.message, Buffer.concat([Buffer.from([8, sequence, 16, method]), argument])),
  });
});

const stream = Buffer.concat(replies);
const errors = [FIELD.appendResult, FIELD.queryResult].flatMap((result) =>
  select(stream, FIELD.message, result, FIELD.error),
);
if (errors.some((error) => error.length)) throw new Error(errors.join("\n"));
for (const cells of select(stream, FIELD.message, FIELD.queryResult, FIELD.batch, FIELD.strings)) {
  process.stdout.write(cells.toString().replaceAll("\0", "\n"));
}
