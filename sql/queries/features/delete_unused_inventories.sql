-- A user's inventory is named by its list of forms, and so has a comma in its name.
DELETE FROM form_inventories
WHERE contains(inventory, ',') AND inventory NOT IN (SELECT sets.inventory FROM feature_set_records AS sets)
