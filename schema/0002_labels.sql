-- Mapping tables. A label in a file becomes a fine form; an inventory groups fine forms into forms.

CREATE TABLE form_labels (
    label TEXT PRIMARY KEY,
    fine_form TEXT,
    excluded TEXT
);
COMMENT ON TABLE form_labels IS 'Accepted form labels, in lower case, with their form or reason to exclude.';

INSERT INTO form_labels (label, fine_form, excluded) VALUES
('description', 'description', NULL),
('desc', 'description', NULL),
('d', 'description', NULL),
('definite_description', 'description', NULL),
('demonstrative', 'demonstrative', NULL),
('name', 'name', NULL),
('proper_name', 'name', NULL),
('prop', 'name', NULL),
('n', 'name', NULL),
('pronoun', 'pronoun', NULL),
('pron', 'pronoun', NULL),
('p', 'pronoun', NULL),
('empty', 'empty', NULL),
('unacceptable', NULL, 'unacceptable'),
('other', NULL, 'unacceptable'),
('none', NULL, 'unacceptable'),
('na', NULL, 'unlabelled'),
('', NULL, 'unlabelled');

CREATE TABLE form_inventories (
    inventory TEXT NOT NULL,
    fine_form TEXT NOT NULL,
    form TEXT NOT NULL,
    PRIMARY KEY (inventory, fine_form)
);
COMMENT ON TABLE form_inventories IS 'Ways to group fine forms. One that an inventory omits is excluded.';

INSERT INTO form_inventories (inventory, fine_form, form) VALUES
('three', 'description', 'description'),
('three', 'demonstrative', 'description'),
('three', 'name', 'name'),
('three', 'pronoun', 'pronoun'),
('two', 'description', 'non_pronoun'),
('two', 'demonstrative', 'non_pronoun'),
('two', 'name', 'non_pronoun'),
('two', 'pronoun', 'pronoun'),
('five', 'description', 'description'),
('five', 'demonstrative', 'demonstrative'),
('five', 'name', 'name'),
('five', 'pronoun', 'pronoun'),
('five', 'empty', 'empty');

CREATE TABLE feature_labels (
    feature TEXT NOT NULL,
    label TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (feature, label)
);
COMMENT ON TABLE feature_labels IS 'Accepted labels for the values of the five features, in lower case.';

INSERT INTO feature_labels (feature, label, value) VALUES
('grammatical_role', 'subject', 'subject'),
('grammatical_role', 'np_subj', 'subject'),
('grammatical_role', 'object', 'object'),
('grammatical_role', 'np_obj', 'object'),
('grammatical_role', 'possessive', 'possessive'),
('grammatical_role', 'subj_det', 'possessive'),
('previous_form', 'description', 'description'),
('previous_form', 'demonstrative', 'description'),
('previous_form', 'name', 'name'),
('previous_form', 'proper_name', 'name'),
('previous_form', 'pronoun', 'pronoun'),
('previous_form', 'first_mention', 'first_mention'),
('animacy', 'human', 'human'),
('animacy', 'animate', 'human'),
('animacy', 'other', 'other'),
('animacy', 'inanimate', 'other'),
('sentence_recency', 'same', 'same'),
('sentence_recency', 'same_sent', 'same'),
('sentence_recency', 'different', 'different'),
('sentence_recency', 'diff_sent', 'different'),
('sentence_recency', 'first_mention', 'first_mention'),
('paragraph_recency', 'same', 'same'),
('paragraph_recency', 'same_par', 'same'),
('paragraph_recency', 'different', 'different'),
('paragraph_recency', 'different_par', 'different'),
('paragraph_recency', 'first_mention', 'first_mention');
