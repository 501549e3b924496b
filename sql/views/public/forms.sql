-- The forms that distributions range over. One row per form.
SELECT DISTINCT form
FROM form_mapping
