"""`export`: a selection in the form that a build tool applies."""
