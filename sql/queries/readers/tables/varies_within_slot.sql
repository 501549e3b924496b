-- Whether some slot has two values of the further column $name.
SELECT count(DISTINCT [slot, extra[$name]]) > count(DISTINCT slot) AS varies FROM table_rows
