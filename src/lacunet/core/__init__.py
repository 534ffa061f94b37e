"""Plain data and the services that every other package uses."""
