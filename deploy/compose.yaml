x-earwitness: &earwitness
  build: {context: .., dockerfile: deploy/Dockerfile}
  environment:
    DATABASE_URL: postgresql://earwitness:${POSTGRES_PASSWORD:?}@postgres/earwitness
    EARWITNESS_API_SECRET:
    EARWITNESS_ELEVENLABS_SECRET:
    EARWITNESS_RETELL_SECRET:
    EARWITNESS_VAPI_SECRET:
    ELEVENLABS_API_KEY:
    VAPI_API_KEY:
  volumes:
    - ./earwitness.yaml:/project/earwitness.yaml:ro
    - store:/project/.earwitness  # the keys and the audio
    - models:/home/earwitness/.cache
  depends_on:
    postgres: {condition: service_healthy}
  restart: unless-stopped
  stop_grace_period: 30s

services:
  server:
    <<: *earwitness
    command: serve --host 0.0.0.0 --workers 0
    ports: ["127.0.0.1:8400:8400"]
  worker:
    <<: *earwitness
    command: serve --worker-only
    deploy: {replicas: 2}
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: earwitness
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck: {test: pg_isready -h 127.0.0.1 -U earwitness, interval: 5s}
    restart: unless-stopped

volumes: {database: {}, models: {}, store: {}}
