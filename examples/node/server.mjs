// Wallet top-ups on an append-only journal. A doubt is settled by repeating the call under the same key.
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { json } from "node:stream/consumers";

const { JOURNAL, PORT, QUIET, STRIPE_KEY, STRIPE_URL, STRIPE_WINDOW } = process.env;

const topups = new Map();
const calls = new Map();
const journal = fs.openSync(JOURNAL, "a");

function replay() {
  const bytes = fs.readFileSync(JOURNAL);
  // A line that a crash tore was never acted on. Cut it off so that the next one starts clean.
  const whole = bytes.lastIndexOf("\n") + 1;
  fs.ftruncateSync(journal, whole);
  for (const line of bytes.toString("utf8", 0, whole).split("\n").slice(0, -1)) {
    const entry = JSON.parse(line);
    topups.set(entry.id, entry);
  }
  const folder = fs.openSync(path.dirname(JOURNAL), "r");
  fs.fsyncSync(folder);
  fs.closeSync(folder);
}

// Synchronous on purpose: no other request can run between a check and the write that follows it.
function record(id, change) {
  const entry = { ...topups.get(id), ...change, id };
  fs.appendFileSync(journal, JSON.stringify(entry) + "\n");
  fs.fsyncSync(journal);
  topups.set(id, entry);
}

const keyIsFresh = (topup) => Date.now() - topup.since < (STRIPE_WINDOW * 1000) / 2;

async function callStripe({ id, amount, currency, serial }) {
  try {
    const response = await fetch(`${STRIPE_URL}/v1/payment_intents`, {
      method: "POST",
      headers: { Authorization: `Bearer ${STRIPE_KEY}`, "Idempotency-Key": `topup_${id}_${serial}` },
      body: new URLSearchParams({ amount, currency, payment_method: "pm_card_visa", confirm: "true" }),
      signal: AbortSignal.timeout(4000),
    });
    const intent = await response.json();
    if (response.status === 402) return "cardDeclined";
    return intent.status === "succeeded" ? "credited" : null;
  } catch {
    return null;
  }
}

// Everyone who asks while a call is out shares that call.
function settle(id) {
  const topup = topups.get(id);
  if (!calls.has(id) && topup.status === "inDoubt" && keyIsFresh(topup)) {
    const call = callStripe(topup).then((status) => {
      calls.delete(id);
      if (status) record(id, { status });
    });
    calls.set(id, call);
  }
  return calls.get(id);
}

async function topUp({ requestId: id, amount, currency }) {
  if (typeof id !== "string" || !/^[\w-]+$/.test(id) || !Number.isInteger(amount) || typeof currency !== "string") {
    return [400, { code: "EINVAL" }];
  }
  const known = topups.get(id);
  if (known && (known.amount !== amount || known.currency !== currency)) return [409, { code: "EEXIST" }];
  if (known?.status === "inDoubt" && !keyIsFresh(known)) return [409, { code: "EDOUBT" }];
  if (!known || known.status === "notCharged") {
    record(id, { amount, currency, serial: known?.serial ?? 1, status: "inDoubt", since: Date.now() });
  }
  await settle(id);
  return show(id);
}

async function override({ requestId: id, charged, chargeAgain }) {
  if (typeof charged !== "boolean") return [400, { code: "EINVAL" }];
  while (calls.has(id)) await calls.get(id);
  const topup = topups.get(id);
  if (chargeAgain) {
    if (topup?.serial === 1 && ["inDoubt", "credited"].includes(topup.status)) {
      record(id, { serial: 2, status: "inDoubt", since: Date.now() });
      await settle(id);
    }
  } else if (topup?.status === "inDoubt") {
    record(id, { status: charged ? "credited" : "notCharged" });
  }
  return show(id);
}

function show(id) {
  return [200, { topup: topups.has(id) ? { status: topups.get(id).status } : null }];
}

async function route(request) {
  const url = new URL(request.url, "http://localhost");
  const body = () => json(request).then(Object, () => ({}));
  switch (`${request.method} ${url.pathname}`) {
    case "POST /api/topup.create":
      return topUp(await body());
    case "POST /api/topup.override":
      return override(await body());
    case "GET /api/topup.get":
      return show(url.searchParams.get("requestId"));
    default:
      return [404, { code: "ENOENT" }];
  }
}

replay();
setInterval(() => topups.forEach(({ id }) => settle(id)), (QUIET * 1000) / 3);
http
  .createServer(async (request, response) => {
    const [status, body] = await route(request);
    response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
  })
  .listen(PORT, "127.0.0.1");
