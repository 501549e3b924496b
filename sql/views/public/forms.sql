-- The forms that distributions range over. One row a form.
SELECT DISTINCT form
FROM form_mapping
