-- How many rows repeat a participant's earlier answer to a slot.
SELECT count(*) - count(DISTINCT [slot, participant]) AS repeats FROM table_rows
WHERE participant IS NOT NULL
