"""How the versions of a project differ in their patches."""
