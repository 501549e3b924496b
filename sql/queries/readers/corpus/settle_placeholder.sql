-- The first documents had one type alone, which seemed a placeholder. Later ones showed that it is a real type.
UPDATE mention_records SET animacy = 'other'
WHERE source = $source AND referent_type = $placeholder
