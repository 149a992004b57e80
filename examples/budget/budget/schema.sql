CREATE TABLE budget (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    ceiling bigint NOT NULL,
    spent bigint NOT NULL DEFAULT 0,
    reserved bigint NOT NULL DEFAULT 0
);

CREATE TABLE executions (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    principal text NOT NULL,
    bound_at timestamptz NOT NULL
);

CREATE TABLE approvals (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    principal text NOT NULL,
    amount bigint NOT NULL,
    used_at timestamptz
);

CREATE TABLE reservations (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    principal text NOT NULL,
    amount bigint NOT NULL,
    state text NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'reclaimed', 'settled')),
    reserved_at timestamptz NOT NULL
);
CREATE INDEX ON reservations (reserved_at) WHERE state = 'open';

CREATE TABLE ledger (reservation uuid PRIMARY KEY REFERENCES reservations, amount bigint NOT NULL);

-- Ledger rows on their way to the counter in Redis.
CREATE TABLE events (
    reservation uuid PRIMARY KEY,
    amount bigint NOT NULL,
    failures int NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL
);

CREATE TABLE dead_letters (
    reservation uuid PRIMARY KEY,
    amount bigint NOT NULL,
    counter bigint,
    written_at timestamptz NOT NULL
);

CREATE TABLE charges (
    principal text NOT NULL,
    id text NOT NULL,
    amount bigint NOT NULL,
    currency text NOT NULL,
    outcome text NOT NULL CHECK (outcome IN ('applied', 'not_applied', 'unknown')),
    key text NOT NULL,
    next_key text,  -- set once an operator has allowed it to be paid again
    attempts int NOT NULL DEFAULT 0,
    sent_at timestamptz,
    PRIMARY KEY (principal, id)
);
CREATE INDEX ON charges (sent_at) WHERE outcome = 'unknown';

CREATE TABLE clock (skew interval NOT NULL);
INSERT INTO clock VALUES ('0');
