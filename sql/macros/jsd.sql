-- Jensen-Shannon divergence in bits, from 0 to 1, of two lists of counts or probabilities in the same order.
CREATE MACRO jsd(P, Q) AS
CASE
    WHEN p IS NULL OR q IS NULL THEN NULL
    WHEN len(p) <> len(q) THEN error('jsd needs two lists of the same length.')
    ELSE least(1.0, greatest(
        0.0,
        entropy_bits(
            list_transform(
                range(1, len(p) + 1),
                LAMBDA place: cast(p[place] AS DOUBLE) / list_sum(p) + cast(q[place] AS DOUBLE) / list_sum(q)
            )
        )
        - (entropy_bits(p) + entropy_bits(q)) / 2
    ))
END
