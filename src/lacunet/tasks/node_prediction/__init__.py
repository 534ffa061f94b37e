"""`predict` and its stacked ensemble, `classify` on vectors, and label leakage detection."""
