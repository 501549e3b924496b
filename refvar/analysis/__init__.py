"""Analyses: views in, maths and models applied, result tables out."""
