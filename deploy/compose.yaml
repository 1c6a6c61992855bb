# Two nodes on one PostgreSQL, at ports 8080 and 8081 of this machine's loopback.
name: toolgate

x-node: &node
  build: {context: .., dockerfile: deploy/Dockerfile}
  environment:
    TOOLGATE_CONFIG: /etc/toolgate/toolgate.yaml
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    # Passed on from your shell. Add any other that cluster.yaml names.
    ANTHROPIC_API_KEY:
    TAKO_API_KEY:
    TOOLGATE_ADMIN_TOKEN:
  volumes: ["./cluster.yaml:/etc/toolgate/toolgate.yaml:ro"]
  depends_on:
    postgres: {condition: service_healthy}
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/readyz"]
    interval: 5s
  # Requests in flight get 3 minutes, and then their charges 30 seconds.
  stop_grace_period: 4m
  restart: unless-stopped

services:
  node1:
    <<: *node
    ports: ["127.0.0.1:8080:8080"]
  node2:
    <<: *node
    ports: ["127.0.0.1:8081:8080"]
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: toolgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that first sets up the database listens only on a socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, toolgate]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
