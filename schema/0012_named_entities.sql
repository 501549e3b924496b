-- Named entities tell a chain's animacy, and these of OntoNotes are no people. Pronouns no longer tell it.

INSERT INTO entity_types (label)
SELECT added.label
FROM (VALUES ('product'), ('work_of_art'), ('law'), ('language'), ('date'), ('money')) AS added (label)
WHERE added.label NOT IN (SELECT entity_types.label FROM entity_types);
