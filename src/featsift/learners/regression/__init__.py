"""Single-output regression learners, registered under the names of the matching classifiers."""
