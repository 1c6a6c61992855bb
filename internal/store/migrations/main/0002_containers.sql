-- Containers in which a provider has run an account's code.
CREATE TABLE containers (
    account_id BIGINT NOT NULL,
    hash       {bytes} NOT NULL,
    gb         BIGINT NOT NULL, -- the memory that it was made with
    paid_until BIGINT NOT NULL,
    PRIMARY KEY (account_id, hash)
) {clustered};
