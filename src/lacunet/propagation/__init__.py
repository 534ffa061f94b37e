"""Structural embedding, attribute projection and k-hop features, shared by Blend and the predictors."""
