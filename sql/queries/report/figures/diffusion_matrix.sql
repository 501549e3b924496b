SELECT
    corpus_form,
    form,
    n,
    p
FROM diffusion_matrix
WHERE source = $source
ORDER BY corpus_form, form
