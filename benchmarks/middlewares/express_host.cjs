// Charges and refunds behind express-idempotency, which has no window: node express_host.cjs PORT
const { randomUUID } = require("node:crypto");
const { setTimeout } = require("node:timers/promises");
const express = require("express");
const { idempotency, getSharedIdempotencyService } = require("express-idempotency");

const WORK_MS = 20;
const made = { charges: [], refunds: [] };

express()
  .use(express.json())
  .get("/charges", (_, response) => response.json({ data: made.charges }))
  .post("/:kind", idempotency(), async (request, response) => {
    if (getSharedIdempotencyService().isHit(request)) return;
    if (request.body.card === "declined") return response.status(402).json({ error: "declined" });
    await setTimeout(WORK_MS);
    const row = { id: randomUUID(), ...request.body };
    made[request.params.kind].push(row);
    response.status(201).json(row);
  })
  .listen(Number(process.argv[2]), "127.0.0.1");
