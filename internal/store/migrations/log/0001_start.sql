-- A block is a run of one account's records, compressed together.
CREATE TABLE log_blocks (
    id         {serial},
    account_id BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    size       BIGINT NOT NULL,
    body       {bytes} NOT NULL
);
CREATE INDEX log_blocks_by_account ON log_blocks (account_id);
CREATE INDEX log_blocks_by_age ON log_blocks (created_at);
{postgres} ALTER TABLE log_blocks ALTER body SET STORAGE EXTERNAL;

CREATE TABLE log_requests (
    block_id   BIGINT NOT NULL,
    request_id {bytes} NOT NULL,
    PRIMARY KEY (block_id, request_id)
) {clustered};
CREATE INDEX log_requests_by_request ON log_requests (request_id);

CREATE TABLE log_size (total BIGINT NOT NULL);
INSERT INTO log_size VALUES (0);
