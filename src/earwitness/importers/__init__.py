"""From the files that users have to `Arrival`s. Each format has one parser."""
