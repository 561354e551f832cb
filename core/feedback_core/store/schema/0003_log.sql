-- Every transaction compares this with its own format. Format 2's gateways do not, but they read `head`
-- with `SELECT *`, so one that is still running fails its writes from here on.
ALTER TABLE head ADD COLUMN format INTEGER NOT NULL DEFAULT 0;

ALTER TABLE sessions RENAME COLUMN life TO incarnation;
ALTER TABLE sessions RENAME COLUMN place TO checkpoint;
ALTER TABLE changes RENAME COLUMN life TO incarnation;
ALTER TABLE changes RENAME COLUMN item TO value;
