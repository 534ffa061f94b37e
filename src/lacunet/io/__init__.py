"""Files and frames to graphs; arrays and tables to and from files."""
