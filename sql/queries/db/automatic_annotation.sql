-- What a program annotated in $sources, or in the corpora that their slots came from. One sentence a corpus.
-- $key is where a document's metadata lists it.
WITH documents AS (
    SELECT
        source,
        metadata[$key] AS annotation,
        count(*) OVER (PARTITION BY source) AS total
    FROM document_records
    WHERE source IN (
        SELECT unnest([asked.source, asked.corpus]) FROM source_records AS asked
        WHERE list_contains($sources, asked.source)
    )
),

steps AS (
    SELECT
        source,
        total,
        unnest(string_split(annotation, '; ')) AS step
    FROM documents
),

counted AS (
    SELECT
        source,
        CASE
            WHEN count(*) = total THEN step ELSE format('{} (in {:,} of {:,} documents)', step, count(*), total)
        END AS step
    FROM steps
    GROUP BY source, total, step
)

SELECT
    format(
        '{} has automatic annotation, and the features derived from it share its errors: {}.',
        source, string_agg(step, '; ' ORDER BY step)
    ) AS notice
FROM counted
GROUP BY source
ORDER BY source
