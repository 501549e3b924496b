SELECT
    agreement.source,
    agreement.slots,
    agreement.n AS answers,
    agreement.alpha,
    count(people.flag) || ' of ' || nullif(count(people.participant), 0) AS participants_flagged
FROM agreement
LEFT JOIN participant_agreement AS people ON agreement.source = people.source
WHERE agreement.source IN ($experiment, $llm)
GROUP BY ALL
ORDER BY agreement.source
