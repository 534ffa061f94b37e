"""Blend, the walk methods and nearest neighbors on a GPU. Only `devices` can be imported without the `gpu` extra."""
