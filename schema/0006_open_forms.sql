-- Zeros, users' own forms and conditions, and the tables behind the rules for annotated corpora.
-- No table of mentions changes: the annotation of a mention is kept in its `extra`.
-- These small tables have no keys, since each index would add a block to every file.

CREATE TABLE fine_forms (
    fine_form TEXT NOT NULL,
    is_zero BOOLEAN NOT NULL,
    broader_form TEXT
);
COMMENT ON TABLE fine_forms IS 'Built-in fine forms. One that an inventory omits counts as its broader form.';

-- A table's zeros are `empty`. An annotated corpus's are `zero`, or with --keep zero take their node's form.
INSERT INTO fine_forms (fine_form, is_zero, broader_form) VALUES
('description', FALSE, NULL),
('demonstrative', FALSE, 'description'),
('name', FALSE, NULL),
('pronoun', FALSE, NULL),
('empty', TRUE, NULL),
('zero', TRUE, NULL),
('zero as description', TRUE, 'description'),
('zero as demonstrative', TRUE, 'description'),
('zero as name', TRUE, 'name'),
('zero as pronoun', TRUE, 'pronoun');

INSERT INTO form_inventories (inventory, fine_form, form)
SELECT
    listed.inventory,
    fine_forms.fine_form,
    listed.form
FROM fine_forms
INNER JOIN form_inventories AS listed
    ON listed.fine_form = CASE WHEN listed.inventory = 'five' THEN 'empty' ELSE fine_forms.broader_form END
WHERE fine_forms.is_zero AND fine_forms.fine_form <> 'empty';

INSERT OR IGNORE INTO form_labels (label, fine_form) VALUES ('zero', 'empty');

INSERT OR IGNORE INTO feature_labels (feature, label, value) VALUES
('previous_form', 'zero', 'zero'),
('previous_form', 'empty', 'zero'),
('previous_form', 'other', 'other');

CREATE TABLE source_forms (
    source TEXT NOT NULL,
    label TEXT NOT NULL
);
COMMENT ON TABLE source_forms IS 'The form labels that each source was loaded with, by --forms.';

ALTER TABLE feature_set_records ADD COLUMN condition TEXT;

CREATE TABLE exclusion_reasons (
    reason TEXT NOT NULL,
    is_antecedent BOOLEAN NOT NULL,
    previous_form TEXT
);
COMMENT ON TABLE exclusion_reasons IS 'What --keep can switch off, and what such a mention is to the next one.';

INSERT INTO exclusion_reasons (reason, is_antecedent, previous_form) VALUES
('unclassified', TRUE, NULL),
('forced_zero', TRUE, 'zero'),
('zero', TRUE, 'zero'),
('no_syntax', TRUE, NULL),
('clausal', TRUE, 'other'),
('non_nominal', TRUE, 'other'),
('reflexive', TRUE, NULL),
('appositive', FALSE, NULL),
('predicative', FALSE, NULL),
('first_second_person', TRUE, NULL),
('relative_pronoun', FALSE, NULL),
('expletive', FALSE, NULL),
('modifier', TRUE, NULL),
('singleton', TRUE, NULL);

CREATE TABLE entity_types (
    label TEXT NOT NULL,
    referent_type TEXT
);
COMMENT ON TABLE entity_types IS 'Entity types with a known meaning, in lower case, and our name where it differs.';

INSERT INTO entity_types (label, referent_type) VALUES
('person', 'human'), ('per', 'human'), ('human', 'human'), ('organization', 'organisation'),
('organisation', NULL), ('org', NULL), ('place', NULL), ('location', NULL), ('loc', NULL), ('gpe', NULL),
('fac', NULL), ('veh', NULL), ('object', NULL), ('substance', NULL), ('animal', NULL), ('plant', NULL),
('abstract', NULL), ('event', NULL), ('time', NULL);

CREATE TABLE pronoun_lemmas (
    lemma TEXT NOT NULL,
    needs_feature TEXT NOT NULL,
    person TEXT NOT NULL,
    number TEXT,
    gender TEXT,
    animacy TEXT
);
COMMENT ON TABLE pronoun_lemmas IS 'What a personal pronoun tells, where its annotation does not.';

-- needs_feature tells a pronoun from its namesake in another language: Danish hun is "she", Dutch hun is "their".
INSERT INTO pronoun_lemmas (lemma, needs_feature, person, number, gender, animacy)
SELECT
    unnest(string_split(listed.lemmas, ' ')) AS lemma,
    listed.needs_feature,
    listed.person,
    listed.number,
    listed.gender,
    listed.animacy
FROM (
    VALUES
    -- English
    ('i me my mine myself', '', '1', 'Sing', NULL, 'human'),
    ('we us ''s our ours ourselves', '', '1', 'Plur', NULL, 'human'),
    ('you ya your yours yourself yourselves thou thee thy', '', '2', NULL, NULL, 'human'),
    ('he him his himself', '', '3', 'Sing', 'Masc', 'human'),
    ('she her hers herself', '', '3', 'Sing', 'Fem', 'human'),
    ('it its itself', '', '3', 'Sing', 'Neut', 'other'),
    ('they them their theirs themselves', '', '3', 'Plur', NULL, NULL),
    -- Norwegian, Danish and Swedish
    ('jeg eg jag min vår vor vores', '', '1', NULL, NULL, 'human'),
    ('vi', 'Number=Plur', '1', NULL, NULL, 'human'),
    ('du din dere dykkar jeres', '', '2', NULL, NULL, 'human'),
    ('ni', 'Number=Plur', '2', NULL, NULL, 'human'),
    ('han hans hon hennes hennar hendes', '', '3', NULL, NULL, 'human'),
    ('hun', 'Number=Sing', '3', NULL, NULL, 'human'),
    ('den det dens dets', '', '3', NULL, NULL, 'other'),
    -- Finnish and Chinese
    ('hän 他 她', '', '3', NULL, NULL, 'human'),
    ('它', '', '3', NULL, NULL, 'other')
) AS listed (lemmas, needs_feature, person, number, gender, animacy);
