// Payments through Stripe's Node SDK. The SDK's own keys cover its own retries and are lost in a crash,
// so every attempt is tagged, and a retry first asks Stripe what became of the last one.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import Stripe from "stripe";

const { DATA_DIR, PORT, STRIPE_HOST = "api.stripe.com", STRIPE_KEY, STRIPE_LAG } = process.env;

const stripe = new Stripe(STRIPE_KEY, { host: STRIPE_HOST, timeout: 4000 });
const startedAt = Date.now();
const turns = new Map();

const fileOf = (id) => path.join(DATA_DIR, `${id}.json`);
const load = (id) => (fs.existsSync(fileOf(id)) ? JSON.parse(fs.readFileSync(fileOf(id), "utf8")) : null);

// A crash leaves the old file or the new one, never half of either.
function save(payment) {
  const file = fileOf(payment.id);
  fs.writeFileSync(`${file}.new`, JSON.stringify(payment), { flush: true });
  fs.renameSync(`${file}.new`, file);
  const folder = fs.openSync(DATA_DIR, "r");
  fs.fsyncSync(folder);
  fs.closeSync(folder);
  return payment;
}

// One change to a payment at a time, so a repeat or a verdict waits for the call that is out.
function inTurn(id, work) {
  const turn = (turns.get(id) ?? Promise.resolve()).then(work, work);
  turns.set(id, turn);
  return turn.finally(() => turns.get(id) === turn && turns.delete(id));
}

async function attempt(earlier) {
  const payment = save({ ...earlier, state: "unknown", tag: randomUUID(), sentAt: Date.now(), endedAt: null });
  const { amount, currency, tag } = payment;
  let state = "unknown";
  try {
    const params = { amount, currency, payment_method: "pm_card_visa", confirm: true, metadata: { attempt: tag } };
    if ((await stripe.paymentIntents.create(params)).status === "succeeded") state = "paid";
  } catch (error) {
    // Any other error may belong to one of the SDK's retries, after a first try that charged.
    if (error instanceof Stripe.errors.StripeCardError) state = "unpaid";
  }
  return save({ ...payment, state, endedAt: Date.now() });
}

async function lookUp(payment) {
  // Absence proves nothing while the request could still be on its way. One cut short by a crash left before we started.
  await sleep(Math.max(0, (payment.endedAt ?? startedAt) + STRIPE_LAG * 1000 - Date.now()));
  const created = { gte: Math.floor(payment.sentAt / 1000) - 3600 }; // the clocks may differ
  let state = "unpaid";
  try {
    // The list, not the search: only the list is up to date.
    for await (const intent of stripe.paymentIntents.list({ created, limit: 100 })) {
      if (intent.metadata.attempt !== payment.tag) continue;
      state = { succeeded: "paid", canceled: "unpaid", requires_payment_method: "unpaid" }[intent.status] ?? "unknown";
      break;
    }
  } catch {
    return payment;
  }
  return save({ ...payment, state });
}

async function pay(id, { amount, currency }) {
  if (!Number.isInteger(amount) || typeof currency !== "string") return [400, { error: "bad_request" }];
  let payment = load(id) ?? { id, amount, currency, state: "unpaid" };
  if (payment.amount !== amount || payment.currency !== currency) return [422, { error: "id_taken" }];
  if (payment.state === "unknown") payment = await lookUp(payment);
  if (payment.state === "unknown") return [409, { error: "cannot_verify_earlier_attempt" }];
  if (payment.state === "unpaid") await attempt(payment);
  return show(id);
}

async function decide(id, { verdict }) {
  if (!["paid", "unpaid", "pay-again"].includes(verdict)) return [400, { error: "bad_request" }];
  const payment = load(id);
  if (verdict !== "pay-again") {
    if (payment?.state === "unknown") save({ ...payment, state: verdict });
  } else if (["unknown", "paid"].includes(payment?.state) && !payment.rerun) {
    await attempt({ ...payment, rerun: true });
  }
  return show(id);
}

function show(id) {
  const payment = load(id);
  return payment ? [200, { state: payment.state }] : [404, { error: "not_found" }];
}

async function route(request) {
  const id = request.url.match(/^\/payments\/([\w-]{1,64})$/)?.[1];
  if (!id) return [404, { error: "not_found" }];
  if (request.method === "GET") return show(id);
  const change = { PUT: pay, PATCH: decide }[request.method];
  if (!change) return [405, { error: "method_not_allowed" }];
  const body = await json(request).then(Object, () => ({}));
  return inTurn(id, () => change(id, body));
}

http
  .createServer(async (request, response) => {
    const [status, body] = await route(request);
    response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
  })
  .listen(PORT, "127.0.0.1");
