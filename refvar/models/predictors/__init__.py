"""The models that `refvar predict` offers. Each module has a MODEL."""

MODELS = {
    "best": "refvar.models.predictors.best",
    "logistic": "refvar.models.predictors.logistic",
    "paragraph_status": "refvar.models.predictors.paragraph_status",
    "naive_bayes": "refvar.models.predictors.naive_bayes",
}
