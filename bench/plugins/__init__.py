"""Finding plugins, importing their files, and hashing their source."""
