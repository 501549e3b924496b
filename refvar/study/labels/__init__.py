"""Labels a study's answers, and takes corrections."""
