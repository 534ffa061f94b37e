"""Link prediction: candidate generation, pair features, the model and its explanations."""
