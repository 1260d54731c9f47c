-- Times are microseconds since 1970. Columns named `sealed…` are encrypted.

CREATE TABLE store (
    version BIGINT NOT NULL,
    key_fingerprint TEXT NOT NULL
);

CREATE TABLE contexts (
    principal TEXT NOT NULL,
    context TEXT NOT NULL,
    tainted BIGINT NOT NULL,
    created BIGINT NOT NULL,
    used BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    PRIMARY KEY (principal, context)
);

CREATE TABLE facts (
    principal TEXT NOT NULL,
    context TEXT NOT NULL,
    digest BYTEA NOT NULL,
    expires BIGINT NOT NULL,
    sealed BYTEA NOT NULL,
    PRIMARY KEY (principal, context, digest)
);

CREATE TABLE observations (
    principal TEXT NOT NULL,
    context TEXT NOT NULL,
    digest BYTEA NOT NULL,
    expires BIGINT NOT NULL,
    sealed BYTEA NOT NULL,
    PRIMARY KEY (principal, context, digest)
);

CREATE TABLE handles (
    principal TEXT NOT NULL,
    context TEXT NOT NULL,
    digest BYTEA NOT NULL,
    expires BIGINT NOT NULL,
    sealed BYTEA NOT NULL,
    PRIMARY KEY (principal, context, digest)
);
CREATE INDEX handles_live ON handles (principal, context, expires);

CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    principal TEXT NOT NULL,
    context TEXT NOT NULL,
    binding BYTEA NOT NULL,
    state TEXT NOT NULL,
    created BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    answered BIGINT,
    answered_by TEXT,
    answered_via TEXT,
    sealed BYTEA NOT NULL
);
CREATE INDEX approvals_binding ON approvals (binding, state);
CREATE INDEX approvals_pending ON approvals (principal) WHERE state = 'pending';

CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    principal TEXT NOT NULL,
    server TEXT NOT NULL,
    tool TEXT NOT NULL,
    granted_by TEXT NOT NULL,
    created BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    sealed BYTEA NOT NULL
);

-- `expires` ends the lease of a running operation, or the wait of a suspended one.
CREATE TABLE operations (
    id TEXT PRIMARY KEY,
    same_write BYTEA NOT NULL,
    principal TEXT NOT NULL,
    context TEXT NOT NULL,
    call_id TEXT NOT NULL,
    server TEXT NOT NULL,
    tool TEXT NOT NULL,
    approval TEXT,
    idempotency_key TEXT,
    state TEXT NOT NULL,
    round BIGINT NOT NULL,
    holder TEXT NOT NULL,
    created BIGINT NOT NULL,
    updated BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    resolved_by TEXT,
    undelivered BIGINT NOT NULL,
    result_expires BIGINT NOT NULL,
    sealed_arguments BYTEA,
    sealed_result BYTEA
);
CREATE INDEX operations_unsettled ON operations (same_write)
    WHERE state IN ('running', 'suspended', 'unknown', 'unverified');
CREATE INDEX operations_undelivered ON operations (same_write) WHERE undelivered = 1;
CREATE INDEX operations_created ON operations (created);

CREATE TABLE audit (
    seq BIGINT PRIMARY KEY,
    at BIGINT NOT NULL,
    call_id TEXT NOT NULL,
    principal TEXT NOT NULL,
    context TEXT NOT NULL,
    server TEXT NOT NULL,
    name TEXT NOT NULL,
    verdict TEXT NOT NULL,
    status TEXT NOT NULL,
    body TEXT NOT NULL,
    upstream BYTEA NOT NULL,
    previous BYTEA NOT NULL,
    hash BYTEA NOT NULL
);
CREATE INDEX audit_call ON audit (call_id);

CREATE TABLE audit_upstreams (
    digest BYTEA PRIMARY KEY,
    description TEXT NOT NULL,
    last_seq BIGINT NOT NULL
);

-- One row: both ends of the chain, authenticated together.
CREATE TABLE audit_ends (
    pruned_seq BIGINT NOT NULL,
    pruned_hash BYTEA NOT NULL,
    last_seq BIGINT NOT NULL,
    last_hash BYTEA NOT NULL,
    mac BYTEA NOT NULL
);

CREATE TABLE audit_payloads (
    seq BIGINT PRIMARY KEY,
    expires BIGINT NOT NULL,
    sealed BYTEA NOT NULL
);

CREATE TABLE audit_usage (
    day BIGINT NOT NULL,
    server TEXT NOT NULL,
    name TEXT NOT NULL,
    calls BIGINT NOT NULL,
    refused BIGINT NOT NULL,
    bytes_before BIGINT NOT NULL,
    bytes_after BIGINT NOT NULL,
    third_party_bytes BIGINT NOT NULL,
    counted_calls BIGINT NOT NULL,
    tokens_before BIGINT NOT NULL,
    tokens_after BIGINT NOT NULL,
    PRIMARY KEY (day, server, name)
);

CREATE TABLE notices (
    server TEXT NOT NULL,
    kind TEXT NOT NULL,
    message TEXT NOT NULL,
    first_seen BIGINT NOT NULL,
    last_seen BIGINT NOT NULL,
    times BIGINT NOT NULL,
    PRIMARY KEY (server, kind, message)
);

CREATE TABLE credentials (
    principal TEXT NOT NULL,
    server TEXT NOT NULL,
    terms TEXT NOT NULL,
    sealed BYTEA NOT NULL,
    -- Who is refreshing them, and when that lease ends.
    holder TEXT,
    held_until BIGINT NOT NULL,
    PRIMARY KEY (principal, server, terms)
);

CREATE TABLE single_use (
    digest BYTEA PRIMARY KEY,
    expires BIGINT NOT NULL,
    sealed BYTEA NOT NULL
);
CREATE INDEX single_use_expires ON single_use (expires);

CREATE TABLE conversations (
    principal TEXT NOT NULL,
    context TEXT NOT NULL,
    saved BIGINT NOT NULL,
    sealed BYTEA NOT NULL,
    PRIMARY KEY (principal, context)
);
