"""From files and objects to a `Graph`: a format adapter yields tables, which `reader` validates and joins."""
