-- The key to a study's pseudonyms belongs in its folder. After this migration, refvar moves it there if it can.
-- A study also keeps the words of its pages.

ALTER TABLE study_records ALTER COLUMN pseudonym_key DROP NOT NULL;
ALTER TABLE study_records ADD COLUMN key_digest TEXT;
ALTER TABLE study_records ADD COLUMN folder_mark TEXT;
ALTER TABLE study_records ADD COLUMN page_words TEXT DEFAULT '';

UPDATE study_records
SET key_digest = sha256(pseudonym_key), folder_mark = left(sha256('folder of ' || pseudonym_key), 16)
WHERE TRUE;
