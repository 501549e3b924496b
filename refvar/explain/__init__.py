"""Which features condition the choice of form: regressions, and a search for good categories."""
