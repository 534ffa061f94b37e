"""The generated demo graph."""
