-- Jensen-Shannon divergence in bits, from 0 to 1, of two lists of counts or probabilities in the same order.
-- It calls no other macro, so it works in any schema and in an attached file.

-- The linter takes the parameters for types, and lambda for a keyword.
-- noqa: disable=CP01,CP05
CREATE MACRO jsd(p, q) AS
CASE
    WHEN p IS NULL OR q IS NULL THEN NULL
    WHEN len(p) <> len(q) THEN error('jsd needs two lists of the same length.')
    WHEN
        NOT coalesce(
            list_count(p) + list_count(q) = 2 * len(p)
            AND least(list_min(p), list_min(q)) >= 0
            AND least(list_max(p), list_max(q)) > 0
            AND isfinite(cast(list_sum(p) + list_sum(q) AS DOUBLE)),
            FALSE
        )
        THEN error('A distribution must be a list of finite numbers: no NULL, none negative, not all zeros.')
    ELSE least(1.0, greatest(0.0, list_sum(list_transform(
        list_transform(
            range(1, len(p) + 1),
            lambda place: [
                greatest(cast(p[place] AS DOUBLE) / list_sum(p), 1e-300),
                greatest(cast(q[place] AS DOUBLE) / list_sum(q), 1e-300)
            ]
        ),
        lambda pair: pair[1] * ln(2 * pair[1] / list_sum(pair)) + pair[2] * ln(2 * pair[2] / list_sum(pair))
    )) / 2 / ln(2)))
END
