-- The corpus's longitudinal distribution times an experiment's diffusion matrix. One row per experiment,
-- category of its corpus and form. The matrix has seen the answers, so this is an in-sample fit.
-- It is Diff C of Ellison and Same (2024).
SELECT
    matrix.source,
    corpus.category,
    corpus.each_feature,
    matrix.form,
    sum(corpus.p * matrix.p) AS p
FROM diffusion_matrix AS matrix
INNER JOIN source_records ON matrix.source = source_records.source
INNER JOIN longitudinal_distribution AS corpus
    ON source_records.corpus = corpus.source AND matrix.corpus_form = corpus.form
GROUP BY matrix.source, corpus.category, corpus.each_feature, matrix.form
