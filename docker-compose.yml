# A team's set-up: Neo4j, Redis, workers and the web app. docs/workers.md explains it.

x-worker: &worker
  build: .
  init: true
  restart: unless-stopped
  environment: &connections
    TEXTKIN_NEO4J_URI: bolt://neo4j:7687
    TEXTKIN_NEO4J_PASSWORD: ${NEO4J_PASSWORD:?Set NEO4J_PASSWORD in .env}
    TEXTKIN_BROKER_URL: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}@redis:6379/0
    # These are passed on if .env or the shell sets them.
    HF_ENDPOINT:
    HF_TOKEN:
    TEXTKIN_MAVEN_MIRROR:
    TEXTKIN_TAGME_TOKEN:
    TEXTKIN_TAGME_URL:
  volumes:
    - downloads:/home/textkin/.cache
  depends_on:
    neo4j:
      condition: service_healthy
    redis:
      condition: service_healthy
  healthcheck:
    test: ["CMD", "textkin", "worker", "--ping"]
    interval: 60s
    timeout: 30s
    start_period: 60s
  # A part that takes longer is cut off, and another worker takes it over.
  stop_grace_period: 60s

services:
  neo4j:
    image: neo4j:5.26.30-community
    restart: unless-stopped
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?Set NEO4J_PASSWORD in .env}
      NEO4J_server_memory_heap_max__size: 2g
      NEO4J_server_memory_pagecache_size: 2g
      NEO4J_db_tx__log_rotation_retention__policy: keep_none
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_dbms_security_allow__csv__import__from__file__urls: "false"
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - neo4j:/data
    healthcheck:
      test: ["CMD-SHELL", 'cypher-shell -u neo4j -p "$${NEO4J_AUTH#*/}" "RETURN 1"']
      interval: 15s
      timeout: 15s
      retries: 8
      start_period: 30s

  redis:
    image: redis:7.4
    restart: unless-stopped
    # It keeps nothing on disk: the jobs are in Neo4j, and lost messages are sent again.
    command: ["redis-server", "--save", "", "--requirepass", "${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}
    ports:
      - 127.0.0.1:6379:6379
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 10s
      timeout: 5s

  worker:
    <<: *worker
    command: ["worker", "--queue", "${WORKER_QUEUE:-all}", "--threads", "${WORKER_THREADS:-2}"]

  web:
    <<: *worker
    command: ["serve", "--host", "0.0.0.0", "--port", "8790"]
    environment:
      <<: *connections
      TEXTKIN_TOKEN: ${TEXTKIN_TOKEN:?Set TEXTKIN_TOKEN in .env}
    ports:
      - 127.0.0.1:8790:8790
    healthcheck:
      test: ["CMD", "python", "-c", "import httpx; httpx.get('http://127.0.0.1:8790/health').raise_for_status()"]
      interval: 30s
      timeout: 10s
      start_period: 60s

  worker-gpu:
    <<: *worker
    profiles: ["gpu"]
    command: ["worker", "--queue", "gpu"]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

volumes:
  neo4j:
  downloads:
