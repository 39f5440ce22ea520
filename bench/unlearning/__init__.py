"""The contract of an unlearning method, and the code that several methods share."""
