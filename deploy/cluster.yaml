# The configuration of both nodes in compose.yaml. The password comes from PGPASSWORD.
database: postgres://toolgate@postgres/toolgate?sslmode=disable

providers:
  anthropic: {api_key: "${ANTHROPIC_API_KEY}"}

vendors:
  tako: {api_key: "${TAKO_API_KEY}"}
