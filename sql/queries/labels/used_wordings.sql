-- Each wording of `written` in each gap, with the number of people who wrote it there, in any letter case.
SELECT DISTINCT
    document,
    slot,
    text,
    cast(sum(CASE WHEN is_a_persons THEN n ELSE 0 END) OVER (PARTITION BY slot, lower(trim(text))) AS BIGINT) AS people
FROM written
ORDER BY document, slot, text
