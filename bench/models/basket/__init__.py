"""Models that predict a user's next basket from their earlier ones."""
