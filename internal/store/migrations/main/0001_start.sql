-- Amounts are nanodollars. Times are microseconds since 1970.

CREATE TABLE accounts (
    id           {serial},
    name         TEXT NOT NULL,
    personal     BOOLEAN NOT NULL,
    balance      BIGINT, -- NULL unless prepaid
    monthly_cap  BIGINT,
    request_log  BOOLEAN NOT NULL,
    opted_out_at BIGINT NOT NULL DEFAULT 0, -- nothing from before this may enter the request log
    created_at   BIGINT NOT NULL,
    UNIQUE (personal, name)
);

CREATE TABLE api_keys (
    id           TEXT PRIMARY KEY,
    hash         {bytes} NOT NULL UNIQUE,
    account_id   BIGINT NOT NULL REFERENCES accounts,
    name         TEXT NOT NULL,
    prefix       TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    last_used_at BIGINT,
    revoked_at   BIGINT
);
CREATE INDEX api_keys_by_account ON api_keys (account_id);

CREATE TABLE members (
    id         {serial},
    account_id BIGINT NOT NULL REFERENCES accounts,
    name       TEXT NOT NULL,
    email      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (account_id, name)
);

-- Sign-in links and console sessions.
CREATE TABLE tickets (
    hash       {bytes} PRIMARY KEY,
    kind       TEXT NOT NULL,
    member_id  BIGINT REFERENCES members ON DELETE CASCADE, -- NULL for the operator
    email      TEXT NOT NULL, -- the address that single sign-on verified; empty for a link that was handed out
    expires_at BIGINT NOT NULL
);

CREATE TABLE secrets (
    name  TEXT PRIMARY KEY,
    value {bytes} NOT NULL
);

-- Append-only.
CREATE TABLE credits (
    id              {serial},
    account_id      BIGINT NOT NULL REFERENCES accounts,
    amount          BIGINT NOT NULL,
    spent_before    BIGINT NOT NULL, -- on the grant that made the account prepaid: spend that its balance never bore
    note            TEXT NOT NULL,
    idempotency_key TEXT,
    created_at      BIGINT NOT NULL,
    UNIQUE (account_id, idempotency_key)
);

-- Append-only: one row for each model attempt and tool call. Request ids are
-- ordered by time, so the primary key serves both lookups and listings.
CREATE TABLE entries (
    account_id    BIGINT NOT NULL,
    request_id    {bytes} NOT NULL, -- the client's request
    seq           BIGINT NOT NULL,
    turn_id       {bytes},
    started_at    BIGINT NOT NULL,
    key_id        TEXT NOT NULL,
    item          TEXT NOT NULL, -- the model asked for, or the tool
    status        BIGINT NOT NULL,
    cost          BIGINT NOT NULL,
    detail        {bytes} NOT NULL, -- what no query filters on; see the ledger package
    PRIMARY KEY (account_id, request_id, seq)
) {clustered};
CREATE INDEX entries_by_turn ON entries (turn_id) WHERE turn_id IS NOT NULL;
CREATE INDEX entries_not_ok ON entries (account_id, status, request_id) WHERE status <> 0;

-- Totals of the entries. Months and days are UTC, counted from 1970.
CREATE TABLE monthly_spend (
    account_id BIGINT NOT NULL,
    month      BIGINT NOT NULL,
    cost       BIGINT NOT NULL,
    max_lag    BIGINT NOT NULL, -- the longest time from a request's start to one of its entries'
    PRIMARY KEY (account_id, month)
) {clustered};

CREATE TABLE daily_spend (
    account_id        BIGINT NOT NULL,
    day               BIGINT NOT NULL,
    key_id            TEXT NOT NULL,
    item              TEXT NOT NULL,
    tool              BOOLEAN NOT NULL,
    attempts          BIGINT NOT NULL,
    unpriced          BIGINT NOT NULL,
    prompt_tokens     BIGINT NOT NULL,
    completion_tokens BIGINT NOT NULL,
    cost              BIGINT NOT NULL,
    PRIMARY KEY (account_id, day, key_id, item, tool)
) {clustered};

-- Things that a provider stored for an account, such as a response.
CREATE TABLE objects (
    account_id BIGINT NOT NULL,
    hash       {bytes} NOT NULL,
    provider   TEXT NOT NULL,
    request_id {bytes} NOT NULL,
    PRIMARY KEY (account_id, hash)
) {clustered};

-- Running gateways.
CREATE TABLE nodes (
    id    BIGINT PRIMARY KEY,
    beat  BIGINT NOT NULL,
    epoch BIGINT NOT NULL -- when the database server that it last reached had started
) {clustered};

-- What each node has set aside from each account.
CREATE TABLE holds (
    account_id BIGINT NOT NULL,
    node_id    BIGINT NOT NULL,
    held       BIGINT NOT NULL,
    spare      BIGINT NOT NULL, -- for holds that the node is about to grant
    PRIMARY KEY (account_id, node_id)
) {clustered};

-- The last minute's vendor calls, as a running count.
CREATE TABLE vendor_calls (
    account_id   BIGINT NOT NULL,
    vendor       TEXT NOT NULL,
    called_at    BIGINT NOT NULL,
    count_before BIGINT NOT NULL,
    count_after  BIGINT NOT NULL,
    PRIMARY KEY (account_id, vendor, called_at)
) {clustered};
