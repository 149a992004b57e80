x-app: &app
  image: node:26
  network_mode: host
  volumes: ["..:/app:ro"]
  working_dir: /app/bullmq
  depends_on: [redis]

services:
  web: { <<: *app, command: node web.js }
  worker: { <<: *app, command: node worker.js }
  redis: { image: "redis:7", network_mode: host, command: redis-server --bind 127.0.0.1 --port 16379 }
