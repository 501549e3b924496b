-- Animate is not human. A table may say non_pronoun. GRAID's demonstrative pronouns can count as demonstratives.

UPDATE feature_labels SET value = 'animate'
WHERE feature = 'animacy' AND label = 'animate';

INSERT OR IGNORE INTO form_labels (label, fine_form) VALUES
('non_pronoun', 'non_pronoun'),
('demonstrative_pronoun', 'demonstrative_pronoun');
INSERT OR IGNORE INTO feature_labels (feature, label, value) VALUES
('previous_form', 'non_pronoun', 'non_pronoun'),
('previous_form', 'demonstrative_pronoun', 'pronoun');
INSERT INTO fine_forms (fine_form, is_zero, broader_form) VALUES ('demonstrative_pronoun', FALSE, 'pronoun');

INSERT OR IGNORE INTO form_inventories (inventory, fine_form, form)
SELECT DISTINCT
    inventory,
    'non_pronoun' AS fine_form,
    form
FROM form_inventories
WHERE form = 'non_pronoun';

INSERT OR IGNORE INTO form_inventories (inventory, fine_form, form)
SELECT
    inventory,
    'demonstrative_pronoun' AS new_fine_form,
    coalesce(
        nullif(max(form) FILTER (fine_form = 'demonstrative'), max(form) FILTER (fine_form = 'description')),
        max(form) FILTER (fine_form = 'pronoun')
    ) AS new_form
FROM form_inventories
GROUP BY inventory
HAVING new_form IS NOT NULL;

-- A span that a corpus gives to two entities is one choice of form, and an antecedent in both chains.
INSERT INTO exclusion_reasons (reason, is_antecedent) VALUES ('shared_span', TRUE);

-- spaCy's Chinese pipelines give no features.
INSERT INTO pronoun_lemmas (lemma, needs_feature, person, number)
SELECT
    unnest(string_split(listed.lemmas, ' ')) AS lemma,
    '' AS needs_feature,
    listed.person,
    listed.number
FROM (
    VALUES
    ('我 俺', '1', 'Sing'),
    ('我们 我們 咱 咱们 咱們 俺们', '1', 'Plur'),
    ('你 妳 您', '2', 'Sing'),
    ('你们 你們 妳們', '2', 'Plur'),
    ('他们 他們 她们 她們 它们 它們', '3', 'Plur')
) AS listed (lemmas, person, number);
