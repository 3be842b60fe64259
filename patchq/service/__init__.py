"""What commands share: the run context, loading, writing, and jobs that wait for a person."""
