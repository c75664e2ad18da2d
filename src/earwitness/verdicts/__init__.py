"""From outcomes to decisions. Everything here is a pure function."""
