"""Times calls where no body can hold them up, and tells when one did all the same."""
