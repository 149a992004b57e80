// An Express app that queues each order's charge under the order's id.
import { Queue } from "bullmq";
import express from "express";

const { PORT, REDIS_URL, SETUP } = process.env;
const queue = new Queue("charges", { connection: { url: REDIS_URL } });
const retries = SETUP === "defaults" ? {} : { attempts: 1000, backoff: { type: "fixed", delay: 300 } };

async function state(order) {
  const ofJob = await queue.getJobState(order);
  return { state: { completed: "paid", failed: "failed", unknown: "absent" }[ofJob] ?? "queued" };
}

express()
  .use(express.json())
  .post("/orders", async ({ body }, reply) => {
    await queue.add("charge", { amount: body.amount }, { jobId: body.id, ...retries });
    reply.json(await state(body.id));
  })
  .get("/orders/:id", async ({ params }, reply) => reply.json(await state(params.id)))
  .listen(PORT, "127.0.0.1");
