# Put REDIS_PASSWORD=... in .env beside this file, and your cameras in site/site.yaml.
#   docker compose up --detach
#   docker compose exec console cat /data/tokens/admin.token
# Add --profile demo to the first for a generated camera. The console is at http://127.0.0.1:8470.
x-streamreid: &streamreid
  image: streamreid
  build: {context: .., dockerfile: docker/Dockerfile, target: cpu}
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 60s
  env_file: .env
  environment:
    STREAMREID_REDIS: redis://:${REDIS_PASSWORD:?put REDIS_PASSWORD in .env}@redis:6379/0
  # The folder, not the file: an editor that replaces the file would break a mount of it.
  volumes: ["./site:/etc/streamreid:ro", "data:/data", "cache:/cache"]
  depends_on:
    redis: {condition: service_healthy}

services:
  redis:
    image: redis:7-alpine
    restart: unless-stopped
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?put REDIS_PASSWORD in .env}
    # The password comes on standard input, which keeps it out of the process list.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        requirepass $$REDISCLI_AUTH
        appendonly yes
        appendfsync always
        maxmemory-policy noeviction
        END
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s
      retries: 60
    volumes: ["redis:/data"]

  worker:
    <<: *streamreid
    command: [run, --config, /etc/streamreid/site.yaml]

  console:
    <<: *streamreid
    command: [serve, --config, /etc/streamreid/site.yaml]
    ports: ["127.0.0.1:8470:8470"]
    healthcheck:
      test: ["CMD", "python", "-c", "import httpx; httpx.get('http://127.0.0.1:8470/health/ready').raise_for_status()"]
      interval: 30s

  demo-server:
    image: bluenviron/mediamtx:1
    profiles: [demo]
    restart: unless-stopped

  demo-camera:
    <<: *streamreid
    profiles: [demo]
    entrypoint: [python, -m, streamreid.demo.camera]
    command: ["rtsp://demo-server:8554/entrance"]
    depends_on: [demo-server]

volumes:
  redis:
  data:
  cache:
