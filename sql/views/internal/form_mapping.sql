-- Internal. The form that each fine form counts as. One row a fine form that the inventory keeps.
SELECT
    fine_form,
    form
FROM form_inventories
WHERE inventory = 'three'
