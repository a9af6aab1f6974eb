"""Language models, which get each question in words and reply in words."""
