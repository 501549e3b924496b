-- How far shrunk_distribution trusts coarser categories. One row per source with enough data to hold some out.
-- Of the strengths 1 to 1024, it is the one with the lowest JSD on held-out data, averaged by category.
-- An experiment holds out each slot in turn. A corpus holds out balanced halves: every way of giving each
-- form (n + sqrt(n)) / 2 on one side, which has the mean and variance of a random half and needs no seed.
WITH digits AS (
    SELECT listed.digit FROM (VALUES (0), (1), (2), (3), (4), (5)) AS listed (digit)
),

numbers AS (
    SELECT 6 * high.digit + low.digit AS number
    FROM digits AS high
    CROSS JOIN digits AS low
),

-- Each form's side is one bit of the trial's number. Past five forms it is the parity of four bits, so that 32
-- trials still put any two forms on the same side half of the time.
form_bits AS (
    SELECT
        form,
        power(2, (row_number() OVER (ORDER BY form) - 1) % 5) AS place_value,
        row_number() OVER (ORDER BY form) > 5 AS takes_other_bits,
        least(power(2, count(*) OVER ()), 32) AS patterns
    FROM forms
),

sides AS (
    SELECT
        form_bits.form,
        numbers.number,
        power(-1, floor(numbers.number / form_bits.place_value) + CASE
            WHEN form_bits.takes_other_bits
                THEN
                    numbers.number + floor(numbers.number / 2) + floor(numbers.number / 4)
                    + floor(numbers.number / 8) + floor(numbers.number / 16)
            ELSE 0
        END) AS side
    FROM form_bits
    INNER JOIN numbers ON form_bits.patterns > numbers.number
),

held_out AS (
    SELECT
        counts.source,
        counts.category,
        cast(sides.number AS TEXT) AS trial,
        counts.form,
        (counts.n + sqrt(counts.n) * sides.side) / 2 AS n
    FROM category_counts AS counts
    INNER JOIN source_records ON counts.source = source_records.source
    INNER JOIN sides ON counts.form = sides.form
    WHERE source_records.kind = 'corpus'
    UNION ALL
    SELECT
        source,
        category,
        slot AS trial,
        form,
        cast(n AS DOUBLE) AS n
    FROM parallel_distribution
),

trials AS (
    SELECT
        held_out.*,
        counts.n AS category_n,
        counts.total AS category_total,
        coarser.p AS coarser_p,
        sum(held_out.n) OVER (PARTITION BY held_out.source, held_out.category, held_out.trial) AS total
    FROM held_out
    INNER JOIN category_counts AS counts
        ON held_out.source = counts.source AND held_out.category = counts.category AND held_out.form = counts.form
    INNER JOIN coarser_distribution AS coarser
        ON held_out.source = coarser.source AND held_out.category = coarser.category AND held_out.form = coarser.form
),

strengths AS (
    SELECT sqrt(power(2, number)) AS strength FROM numbers
    WHERE number <= 20
),

predicted AS (
    SELECT
        trials.source,
        trials.category,
        trials.trial,
        strengths.strength,
        (trials.category_n - trials.n + strengths.strength * trials.coarser_p)
        / (trials.category_total - trials.total + strengths.strength) AS p,
        greatest(trials.n / trials.total, 1e-12) AS q
    FROM trials
    CROSS JOIN strengths
    WHERE trials.total > 0 AND trials.total < trials.category_total
),

by_category AS (
    SELECT
        source,
        strength,
        sum(p * ln(2 * p / (p + q)) + q * ln(2 * q / (p + q))) / 2 / ln(2) / count(DISTINCT trial) AS jsd
    FROM predicted
    GROUP BY source, strength, category
),

ranked AS (
    SELECT
        source,
        strength,
        avg(jsd) AS held_out_jsd,
        row_number() OVER (PARTITION BY source ORDER BY cast(avg(jsd) AS DECIMAL(18, 10)), strength) AS place
    FROM by_category
    GROUP BY source, strength
)

SELECT
    source,
    strength,
    held_out_jsd
FROM ranked
WHERE place = 1
