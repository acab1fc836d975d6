"""From the bytes of a file to documents. Each format has a reader in formats/."""
