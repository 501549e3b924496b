-- Shannon entropy in bits of a list of counts or probabilities.
CREATE MACRO entropy_bits(P) AS
CASE
    WHEN p IS NULL THEN NULL
    WHEN NOT coalesce(list_count(p) = len(p) AND list_min(p) >= 0 AND list_max(p) > 0, FALSE)
        THEN error('A distribution must be a list of numbers: no NULL, none negative, not all zeros.')
    WHEN NOT isfinite(cast(list_sum(p) AS DOUBLE)) THEN error('A distribution must be finite.')
    ELSE
        list_sum(
            list_transform(
                list_transform(cast(p AS DOUBLE[]), LAMBDA weight: weight / list_sum(p)),
                LAMBDA part: 0.0 - part * ln(greatest(part, 1e-300))
            )
        ) / ln(2)
END
