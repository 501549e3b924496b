-- The values of `cells` that are another way to write a value: with a decimal comma, or in a rarer letter case.
-- Variationists use both cases of a one-letter code, so those stay apart.
WITH counted AS (
    SELECT
        value AS written,
        count(*) AS n,
        min(ordinal) AS first_row
    FROM cells
    WHERE value IS NOT NULL
    GROUP BY value
),

judged AS (
    SELECT
        written,
        $decimal_commas AND bool_and(regexp_full_match(written, '[-+]?(0|[1-9][0-9]*)(,[0-9]+)?([eE][-+]?[0-9]+)?'))
            OVER () AS is_number,
        CASE
            WHEN is_number THEN replace(written, ',', '.')
            WHEN length(written) > 1
                THEN first(written) OVER (PARTITION BY lower(written) ORDER BY n DESC, first_row ASC)
        END AS usual
    FROM counted
)

SELECT * FROM judged
WHERE usual <> written
