-- With $originals, also the corpus's own forms in that experiment's slots, weighted by their answers.
SELECT
    source AS series,
    form,
    p,
    list_position($sources, source) AS place
FROM form_totals
WHERE list_contains($sources, source)
UNION ALL
SELECT
    'originals of the slots' AS series,
    corpus_form AS form,
    sum(n) / sum(sum(n)) OVER () AS p,
    1.5 AS place
FROM diffusion_matrix
WHERE source = $originals
GROUP BY corpus_form
ORDER BY place, form
