"""The unlearning methods. Only the registry imports them."""
