SELECT
    concat_ws(', in ', figure, measured_in) AS figure,
    printf('%.' || decimals || 'f', printed) AS printed,
    printf('%.' || decimals || 'f', computed) AS computed,
    printf('%.' || decimals || 'f', sd) AS sd,
    verdict,
    note
FROM reproduction
WHERE paper = $paper
ORDER BY position
