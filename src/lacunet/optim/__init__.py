"""Optimizers and trainable models on plain arrays: Adam, ridge, logistic regression, MLPs, skip-gram, factorization."""
