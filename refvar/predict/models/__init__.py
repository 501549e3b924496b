"""The models that `refvar predict` offers. Each module has a MODEL."""

MODELS = {
    "best": "refvar.predict.models.best",
    "logistic": "refvar.predict.models.logistic",
    "paragraph_status": "refvar.predict.models.paragraph_status",
    "naive_bayes": "refvar.predict.models.naive_bayes",
}
