-- Format 3 adds revisions, raters, reviews, users, metadata and webhooks. The row classes in `tables/` explain
-- the columns. Tables that hold users' text are rebuilt, because on SQLite their rows must never grow.
-- `format_3.py` then moves the rows that SQL cannot convert, and `0003_indexes.sql` finishes.

-- Every transaction compares this with its own format. Gateways of format 2 do not. But they read `head`
-- with `SELECT *` and their feed from `changes.item`, so one that is still running fails from here on.
ALTER TABLE head ADD COLUMN format INTEGER NOT NULL DEFAULT 0;

ALTER TABLE sessions RENAME COLUMN life TO incarnation;
ALTER TABLE sessions RENAME COLUMN place TO checkpoint;
ALTER TABLE sessions ADD COLUMN last_answer_seq INTEGER NOT NULL DEFAULT -1;
ALTER TABLE sessions ADD COLUMN reviewed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN user_digest BLOB;
ALTER TABLE sessions ADD COLUMN metadata_digest BLOB;
ALTER TABLE sessions ADD COLUMN tools_digest BLOB;
UPDATE sessions SET last_answer_seq = next_seq - 1;

CREATE TABLE session_texts (
    session_id TEXT,
    name TEXT,
    value BLOB
);
INSERT INTO session_texts SELECT session_id, 'title', title FROM titles WHERE session_id IS NOT NULL;
DROP TABLE titles;

ALTER TABLE messages RENAME TO old_messages;
CREATE TABLE messages (
    session_id TEXT,
    seq INTEGER,
    id TEXT,
    latest INTEGER,
    first_seq INTEGER,
    role TEXT,
    parent_id TEXT,
    appended INTEGER,
    rateable INTEGER,
    model TEXT,
    created_at INTEGER,
    digest BLOB,
    legacy INTEGER,
    question_id TEXT,
    prompt_seq INTEGER,
    prompt_parent_id TEXT,
    tools_digest BLOB,
    metadata BLOB,
    excerpt BLOB,
    folded_text BLOB,
    content BLOB
);

ALTER TABLE changes RENAME TO old_changes;
CREATE TABLE changes (
    position INTEGER PRIMARY KEY,
    nonce TEXT NOT NULL,
    type TEXT,
    session_id TEXT,
    time INTEGER,
    message_id TEXT,
    rater TEXT,
    seq INTEGER,
    actor TEXT,
    origin TEXT,
    incarnation TEXT,
    withdrawn INTEGER,
    log_length INTEGER,
    model TEXT,
    assignee TEXT,
    tags BLOB,
    folded_note BLOB,
    value BLOB
);

CREATE TABLE feedback (
    first_position INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL,
    message_id TEXT NOT NULL,
    owner TEXT NOT NULL,
    position INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    category TEXT NOT NULL,
    model TEXT NOT NULL,
    metadata_digest INTEGER,
    review_kind INTEGER NOT NULL
);
INSERT INTO feedback
SELECT first_position, session_id, message_id, '', position, updated_at, kind % 4,
       CASE kind / 4
           WHEN 0 THEN ''
           WHEN 1 THEN 'task-result'
           WHEN 2 THEN 'instruction-following'
           WHEN 3 THEN 'product-interaction'
           WHEN 4 THEN 'service-stability'
           WHEN 5 THEN 'resource-cost'
           WHEN 6 THEN 'security-privacy-permission'
           WHEN 7 THEN 'other'
       END,
       model, NULL, 0
FROM items ORDER BY first_position;
DROP TABLE items;

CREATE TABLE feedback_metadata (
    session_id TEXT NOT NULL,
    first_position INTEGER NOT NULL,
    digest INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    position INTEGER NOT NULL
);

DROP TABLE counts;
CREATE TABLE counts (
    day INTEGER NOT NULL,
    model TEXT NOT NULL,
    category TEXT NOT NULL,
    kind INTEGER NOT NULL,
    total INTEGER NOT NULL,
    PRIMARY KEY (day, model, category, kind)
);
INSERT INTO counts SELECT updated_at / 86400000, model, category, kind, count(*) FROM feedback GROUP BY 1, 2, 3, 4;
INSERT INTO counts SELECT -1, model, category, kind, sum(total) FROM counts GROUP BY 2, 3, 4;

CREATE TABLE webhooks (
    url_digest TEXT PRIMARY KEY,
    position INTEGER NOT NULL,
    added_at INTEGER NOT NULL,
    holder TEXT,
    held_until INTEGER NOT NULL
);
