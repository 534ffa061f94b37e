"""One adapter for each graph format. An adapter returns a `GraphSource`, and has one row in a table of `dispatch`."""
