-- The documents of the corpora that were loaded from annotated text. One row per source and document.
SELECT
    source,
    document,
    genre,
    title,
    metadata
FROM document_records
