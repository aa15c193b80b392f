# `docker compose up` trains. docs/deployment.md has the rest.
#
#   SNAKEPIT_PRESET          quick
#   SNAKEPIT_CONFIG          a settings file, over the preset
#   SNAKEPIT_ACTORS          2
#   SNAKEPIT_DASHBOARD_PORT  8420

x-build: &build
  context: .
  dockerfile: deploy/Dockerfile
  args:
    FLAVOUR: lite
    BUILD_BASE: ${SNAKEPIT_BUILD_BASE:-rust:1.95-bookworm}
    RUNTIME_BASE: ${SNAKEPIT_RUNTIME_BASE:-debian:bookworm-slim}

x-service: &service
  build: *build
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  credentials:
    <<: *service
    command: [credentials, /keys]
    network_mode: none
    volumes:
      - learner-keys:/keys/learner
      - actor-keys:/keys/actor

  learner:
    <<: *service
    command:
      - learner
      - --preset=${SNAKEPIT_PRESET:-quick}
      - --config=/etc/snakepit.toml
      - --run-dir=/runs/${SNAKEPIT_PRESET:-quick}
      - --listen=0.0.0.0:50051
      - --credentials=/keys/learner
      - --dashboard=0.0.0.0:8420
      - --dashboard-host=learner
      # Docker restarts only what failed, after a reboot too.
      - --stopped-status=75
    depends_on:
      credentials: { condition: service_completed_successfully }
    ports: ["127.0.0.1:${SNAKEPIT_DASHBOARD_PORT:-8420}:8420"]
    volumes:
      - runs:/runs
      - learner-keys:/keys/learner:ro
      - type: bind
        source: ${SNAKEPIT_CONFIG:-./deploy/settings.toml}
        target: /etc/snakepit.toml
        read_only: true
    tmpfs: [/tmp]
    restart: on-failure
    healthcheck:
      test: [CMD, bash, -c, 'exec 3<>/dev/tcp/127.0.0.1/8420 && printf "GET /healthz HTTP/1.0\r\n\r\n" >&3 && grep -q " 200 " <&3']
      interval: 5s
      timeout: 3s
      start_period: 30s

  actor:
    <<: *service
    command: [actor, --learner=learner:50051, --credentials=/keys/actor]
    depends_on:
      credentials: { condition: service_completed_successfully }
    volumes:
      - actor-keys:/keys/actor:ro
    restart: on-failure
    deploy:
      replicas: ${SNAKEPIT_ACTORS:-2}
    healthcheck:
      test: [CMD, snakepit, status, --learner=learner:50051, --credentials=/keys/actor]
      interval: 30s
      timeout: 15s

volumes:
  runs:
  learner-keys:
  actor-keys:
