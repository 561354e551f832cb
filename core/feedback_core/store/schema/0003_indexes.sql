DROP TABLE old_messages;
DROP TABLE old_changes;

-- Index pages keep erased keys, so no index holds users' text or names: at most a digest of them.
CREATE INDEX sessions_by_user ON sessions (user_digest, created_at, serial) WHERE user_digest IS NOT NULL;
CREATE UNIQUE INDEX session_texts_by_name ON session_texts (session_id, name);

CREATE UNIQUE INDEX messages_by_seq ON messages (session_id, seq);
CREATE INDEX messages_by_id ON messages (session_id, id, latest);
CREATE INDEX messages_in_order ON messages (session_id, first_seq) WHERE latest = 1;

CREATE INDEX changes_by_session ON changes (session_id, position);
CREATE INDEX changes_by_message ON changes (session_id, message_id, position);

CREATE UNIQUE INDEX feedback_by_slot ON feedback (session_id, message_id, owner);
CREATE INDEX feedback_by_kind ON feedback (kind, review_kind, updated_at, position);
CREATE INDEX feedback_by_model ON feedback (model, kind, updated_at, position);
CREATE INDEX feedback_by_message ON feedback (message_id, kind, updated_at, position);
CREATE INDEX feedback_by_category ON feedback (category, kind, updated_at, position) WHERE category <> '';
CREATE INDEX feedback_by_category_and_model ON feedback (category, model, kind, updated_at, position)
    WHERE category <> '';
CREATE UNIQUE INDEX feedback_metadata_by_row ON feedback_metadata (session_id, first_position, digest);
CREATE INDEX feedback_metadata_by_entry ON feedback_metadata (digest, kind, updated_at, position);
