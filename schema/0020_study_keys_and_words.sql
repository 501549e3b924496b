-- The key to a study's pseudonyms belongs in its folder. After this migration, refvar moves it there if it can.
-- A study also keeps the words of its pages, and what tells a person's first submission from a repeat.

ALTER TABLE study_records ALTER COLUMN pseudonym_key DROP NOT NULL;
ALTER TABLE study_records ADD COLUMN key_digest TEXT;
ALTER TABLE study_records ADD COLUMN folder_mark TEXT;
ALTER TABLE study_records ADD COLUMN page_words TEXT DEFAULT '';

ALTER TABLE study_submissions ADD COLUMN masked_time BIGINT;
ALTER TABLE study_submissions ADD COLUMN is_only_list BOOLEAN;
COMMENT ON COLUMN study_submissions.masked_time IS 'When it ended, in seconds, plus a secret number for each person.';
COMMENT ON COLUMN study_submissions.is_only_list IS 'Whether the person was to do no other list, as outside MTurk.';

UPDATE study_records
SET key_digest = sha256(pseudonym_key), folder_mark = left(sha256('folder of ' || pseudonym_key), 16)
WHERE TRUE;
