-- Internal. The form that each fine form counts as. One row per fine form that the inventory keeps.
SELECT
    fine_form,
    form
FROM form_inventories
WHERE inventory = chosen_inventory
