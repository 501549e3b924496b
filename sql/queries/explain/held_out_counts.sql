-- For each of `coded_rows`, in order: the counts of its category, and of its form there, in the other documents.
-- Without $by_document, only the one mention is held out.
SELECT
    cast(
        sum(n) OVER (PARTITION BY category, form)
        - CASE WHEN $by_document THEN sum(n) OVER (PARTITION BY category, form, document) ELSE 1 END AS DOUBLE
    ) AS same_form,
    cast(
        sum(n) OVER (PARTITION BY category)
        - CASE WHEN $by_document THEN sum(n) OVER (PARTITION BY category, document) ELSE 1 END AS DOUBLE
    ) AS any_form
FROM coded_rows
ORDER BY place
