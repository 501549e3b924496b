"""Mixed-effects logistic regression: from a formula and binomial counts to estimates and predictions."""
