"""The few calls that do a whole job, for notebooks and the command line alike."""
