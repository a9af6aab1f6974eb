"""Does a model compose proofs, or memorise them?"""
