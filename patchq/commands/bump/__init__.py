"""`bump`, and the bot that proposes one."""
