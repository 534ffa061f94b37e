"""Column encoders: from a node table with missing values to a sparse feature matrix."""
