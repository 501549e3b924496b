-- Each document's most mentioned entity of each referent type. `standing` is 1 for its main topic.
WITH chains AS (
    SELECT
        document,
        entity,
        min(referent_type) AS referent_type,
        max(chain_length) AS chain_length,
        count(*) AS gaps
    FROM possible_gaps
    GROUP BY document, entity
)

SELECT
    document,
    entity,
    referent_type,
    gaps,
    rank() OVER (PARTITION BY document ORDER BY chain_length DESC) AS standing
FROM chains
QUALIFY row_number() OVER (PARTITION BY document, referent_type ORDER BY chain_length DESC, entity ASC) = 1
ORDER BY document, entity
