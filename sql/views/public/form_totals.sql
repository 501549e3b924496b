-- How often each source uses each form. One row per source and form.
-- Shares are among the counted forms alone: left_out_forms lists any others that the source has.
SELECT
    source,
    form,
    cast(sum(n) AS BIGINT) AS n,
    cast(sum(n) AS DOUBLE) / cast(sum(total) AS DOUBLE) AS p
FROM category_counts
GROUP BY source, form
