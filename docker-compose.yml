# docker compose up, or with made-up streams: docker compose --profile demo up
# The first start makes the API key: docker compose exec switchpoint cat /keys/api-key
name: switchpoint

x-switchpoint: &switchpoint
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s

services:
  switchpoint:
    <<: *switchpoint
    environment:
      SWITCHPOINT_CONFIG: /etc/switchpoint.toml
      SWITCHPOINT_JOB_SLOTS: "0"
      SWITCHPOINT_REDIS_URL: redis://redis:6379
    ports: ["127.0.0.1:8000:8000"]
    volumes:
      - keys:/keys
      - ./docker/switchpoint.toml:/etc/switchpoint.toml:ro
    depends_on:
      redis: {condition: service_healthy}

  worker:
    <<: *switchpoint
    command: [worker]
    environment:
      SWITCHPOINT_REDIS_URL: redis://redis:6379
    healthcheck: {disable: true}
    depends_on:
      redis: {condition: service_healthy}

  demo:
    <<: *switchpoint
    profiles: [demo]
    command: [demo, --url, "http://switchpoint:8000"]
    healthcheck: {disable: true}
    volumes: ["keys:/keys:ro"]
    depends_on:
      switchpoint: {condition: service_healthy}

  redis:
    image: redis:7.4-alpine
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction, --save, ""]
    restart: unless-stopped
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      retries: 300

  prometheus:
    image: prom/prometheus:v3.5.0
    group_add: ["10001"] # which may read the key
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - keys:/keys:ro
      - prometheus:/prometheus
      - ./docker/prometheus:/etc/prometheus:ro
    depends_on:
      switchpoint: {condition: service_healthy}

  grafana:
    image: grafana/grafana:11.6.0
    environment:
      # Anyone on this machine may look, and there is no account to have a password.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streams.json
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./docker/grafana/dashboards:/etc/grafana/dashboards:ro
      - ./docker/grafana/provisioning:/etc/grafana/provisioning:ro
    depends_on: [prometheus]

volumes:
  keys:
  prometheus:
  redis:
