# A starting point for toolgate.service. Keys go in /etc/toolgate/keys.env, as NAME=value.
database: /var/lib/toolgate/toolgate.db

providers:
  anthropic: {api_key: "${ANTHROPIC_API_KEY}"}

vendors:
  tako: {api_key: "${TAKO_API_KEY}"}
