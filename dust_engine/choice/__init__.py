"""Discrete choice: one logit estimator, and latent classes fitted by EM."""
