-- How often each source uses each form. One row per source and form.
SELECT
    source,
    form,
    cast(sum(n) AS BIGINT) AS n,
    cast(sum(n) AS DOUBLE) / cast(sum(total) AS DOUBLE) AS p
FROM category_counts
GROUP BY source, form
