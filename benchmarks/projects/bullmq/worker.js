// Charges a card for each job. The lock and the check for stalled jobs are shortened from 30 s.
import { Worker } from "bullmq";

const { REDIS_URL, SETUP, STRIPE_KEY, STRIPE_URL } = process.env;

async function charge({ id, data }) {
  const reply = await fetch(`${STRIPE_URL}/v1/payment_intents`, {
    method: "POST",
    headers: { Authorization: `Bearer ${STRIPE_KEY}`, ...(SETUP === "unkeyed" ? {} : { "Idempotency-Key": id }) },
    body: new URLSearchParams({ amount: data.amount, currency: "usd", payment_method: "pm_card_visa", confirm: true }),
  });
  if (!reply.ok) throw new Error(await reply.text());
}

const stalls = SETUP === "defaults" ? {} : { maxStalledCount: 1000 };
const options = { connection: { url: REDIS_URL }, concurrency: 16, lockDuration: 1500, stalledInterval: 500, ...stalls };
new Worker("charges", charge, options).on("ready", () => console.log("taking jobs"));
