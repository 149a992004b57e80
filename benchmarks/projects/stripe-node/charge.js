// Charges a card with stripe-node.
import Stripe from "stripe";

const [host, port, key, order] = process.argv.slice(2);
const { SETUP } = process.env;
const retries = SETUP === "retries-off" ? { maxNetworkRetries: 0 } : {};
const stripe = new Stripe(key, { host, port, protocol: "http", ...retries });
await stripe.paymentIntents.create(
  { amount: 2500, currency: "usd", payment_method: "pm_card_visa", confirm: true },
  SETUP === "corrected" ? { idempotencyKey: order } : undefined,
);
